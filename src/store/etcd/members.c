#include "store/etcd/members.h"

#include "base/error.h"
#include "net/log.h"

#define USUAL_PATIENCE (2 * INSTANT_SECOND)
#define CALM (60 * INSTANT_SECOND) /* After so long with no failure, the earlier ones are forgotten. */

enum {
    MOST_DOUBLINGS = 2,
    ASKING_PATIENCES = 15,
    SHUNNING_PATIENCES = 2,
    PAUSES_PER_PATIENCE = 10,
};

typedef struct {
    const char *url;
    GrpcChannel *channel;
    char *complaint; /* The last that was logged. */
    Duration shunned_until;
} Member;

struct Members {
    Loop *loop;
    SPAN(Member) all;
    Member *current;
    Duration patience, failed_at;
    size_t n_failures, n_timeouts; /* Since the last calm. */
    uint64_t cluster;              /* 0 until one has answered. */
    char *failure;
    const bool *is_stopping;
    Arena arena;
};

static bool add_member(Members *members, const char *url, const TlsClientOptions *tls, GError **error)
{
    Arena *arena = &members->arena;
    Destination destination;
    bool needs_tls;
    if (!destination_parse(arena, url, &destination, &needs_tls, error))
        return false;
    TlsClientOptions with_http2 = *tls;
    with_http2.speaks_http2 = true;
    g_autoptr(SSL_CTX) context = needs_tls ? tls_client_new(&with_http2, error) : NULL;
    if (needs_tls && !context)
        return false;
    destination.tls = context;
    /* With this, a member that has no leader refuses calls and ends watches, where it would let them hang. */
    Headers headers = {0};
    headers_add(arena, &headers, "hasleader", "true");
    span_append(arena, members->all,
                (Member){arena_strdup(arena, url), grpc_channel_new(members->loop, &destination, headers)});
    return true;
}

Members *members_new(Loop *loop, const EtcdOptions *options, GError **error)
{
    g_autoptr(Members) members = g_new(Members, 1);
    *members = (Members){loop, .patience = options->patience ?: USUAL_PATIENCE, .is_stopping = options->is_stopping};
    SPAN_EACH (url, options->members) {
        if (!add_member(members, *url, &options->tls, error)) {
            g_prefix_error(error, "cannot use etcd at %s: ", *url);
            return NULL;
        }
    }
    members->current = members->all.items;
    return g_steal_pointer(&members);
}

void members_free(Members *members)
{
    if (!members)
        return;
    SPAN_EACH (member, members->all) {
        grpc_channel_free(member->channel);
        g_free(member->complaint);
    }
    g_free(members->failure);
    arena_clear(&members->arena);
    g_free(members);
}

static bool is_calm(const Members *members)
{
    return loop_uptime() - members->failed_at > CALM;
}

Duration members_patience(const Members *members)
{
    return members->patience << (is_calm(members) ? 0 : MIN(members->n_timeouts / members->all.n, MOST_DOUBLINGS));
}

GrpcCall *members_call(Members *members, const void *request, GrpcHandler *on_end, void *context)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)request)->descriptor;
    GrpcRequest call = {"/etcdserverpb.KV/Compact", request, &etcd__receipt__descriptor};
    if (type == &etcd__read__descriptor)
        call = (GrpcRequest){"/etcdserverpb.KV/Range", request, &etcd__entries__descriptor};
    else if (type == &etcd__transaction__descriptor)
        call = (GrpcRequest){"/etcdserverpb.KV/Txn", request, &etcd__verdict__descriptor};
    call.timeout = members_patience(members);
    return grpc_call(members->current->channel, &call, on_end, context);
}

GrpcCall *members_watch(Members *members, const Etcd__Watch *request, void (*on_events)(void *, const void *),
                        GrpcHandler *on_end, void *context)
{
    GrpcRequest call = {"/etcdserverpb.Watch/Watch", request, &etcd__events__descriptor, .on_answer = on_events};
    return grpc_call(members->current->channel, &call, on_end, context);
}

bool members_have_refused(const GrpcResult *result)
{
    GrpcCode code = result->code;
    return code == GRPC_INVALID_ARGUMENT || code == GRPC_PERMISSION_DENIED || code == GRPC_RESOURCE_EXHAUSTED ||
           code == GRPC_OUT_OF_RANGE || code == GRPC_UNAUTHENTICATED;
}

GrpcResult members_vet(Members *members, const GrpcResult *result)
{
    if (result->code != GRPC_OK)
        return *result;
    const ProtobufCMessage *answer = result->answer;
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(answer->descriptor, 1);
    const Etcd__Header *header = G_STRUCT_MEMBER(const Etcd__Header *, answer, field->offset);
    if (!header)
        return (GrpcResult){GRPC_INTERNAL, "its answer is not one of etcd"};
    members->cluster = members->cluster ?: header->cluster;
    if (header->cluster != members->cluster)
        return (GrpcResult){GRPC_UNAVAILABLE, "it belongs to another etcd cluster than the one that answered first"};
    return *result;
}

/* One that has just hung is passed over: asking it again would take longer than the others need to elect a leader. */
static Member *successor(const Members *members)
{
    size_t n = members->all.n, current = members->current - members->all.items;
    g_assert(n > 0);
    for (size_t step = 1; step <= n; step++) {
        Member *member = &members->all.items[(current + step) % n];
        if (member->shunned_until <= loop_uptime())
            return member;
    }
    return &members->all.items[(current + 1) % n];
}

Duration members_move_on(Members *members, const GrpcResult *why)
{
    Member *member = members->current;
    bool is_timeout = why->code == GRPC_DEADLINE_EXCEEDED, was_calm = is_calm(members);
    const char *cause = is_timeout ? "no answer in time" : why->message;
    members->n_failures = (was_calm ? 0 : members->n_failures) + 1;
    members->n_timeouts = (was_calm ? 0 : members->n_timeouts) + is_timeout;
    members->failed_at = loop_uptime();
    if (was_calm || g_strcmp0(member->complaint, cause) != 0)
        log_warning("a member of etcd has failed", "member", member->url, "err", cause);
    g_free(member->complaint);
    member->complaint = g_strdup(cause);
    g_free(members->failure);
    members->failure = g_strdup_printf("etcd at %s: %s", member->url, cause);
    grpc_channel_reset(member->channel, cause);
    if (is_timeout)
        member->shunned_until = members->failed_at + SHUNNING_PATIENCES * members->patience;
    members->current = successor(members);
    return members->n_failures % members->all.n == 0 ? members->patience / PAUSES_PER_PATIENCE : 0;
}

const char *members_failure(const Members *members)
{
    return members->failure;
}

typedef struct {
    Members *members;
    Arena *arena;
    GrpcResult result; /* In the arena. */
    bool is_over;
} Question;

static void *take_from_arena(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void leave_in_arena(G_GNUC_UNUSED void *arena, G_GNUC_UNUSED void *memory)
{
}

static const void *copy_message(Arena *arena, const ProtobufCMessage *message)
{
    g_autofree uint8_t *packed = g_malloc(protobuf_c_message_get_packed_size(message));
    size_t size = protobuf_c_message_pack(message, packed);
    ProtobufCAllocator allocator = {take_from_arena, leave_in_arena, arena};
    return protobuf_c_message_unpack(message->descriptor, &allocator, size, packed);
}

static void on_answered(void *context, const GrpcResult *result)
{
    Question *question = context;
    GrpcResult vetted = members_vet(question->members, result);
    question->result = (GrpcResult){vetted.code, arena_strdup(question->arena, vetted.message),
                                    vetted.code == GRPC_OK ? copy_message(question->arena, vetted.answer) : NULL};
    question->is_over = true;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void pause_for(Loop *loop, Duration time)
{
    bool is_over = false;
    g_autoptr(Timer) alarm = timer_new(loop, set_flag, &is_over);
    timer_start(alarm, time);
    loop_run(loop, &is_over);
}

const void *members_ask(Members *members, const void *request, Arena *arena, GError **error)
{
    Duration deadline = loop_uptime() + ASKING_PATIENCES * members->patience;
    do {
        Question question = {members, arena};
        members_call(members, request, on_answered, &question);
        loop_run(members->loop, &question.is_over);
        if (question.result.code == GRPC_OK)
            return question.result.answer;
        if (members_have_refused(&question.result)) {
            error_set(error, BERTH_ERROR_INPUT, "etcd at %s: %s", members->current->url, question.result.message);
            return NULL;
        }
        pause_for(members->loop, members_move_on(members, &question.result));
    } while (loop_uptime() < deadline && !(members->is_stopping && *members->is_stopping));
    error_set(error, BERTH_ERROR_IO, "cannot reach %s", members->failure);
    return NULL;
}
