/* The writes. Each is one transaction, which also puts a ticket with its name into a mark. So the watch shows whose
 * write a change was, even where two servers tried the very same.
 *
 * A transaction whose answer is lost may still be on its way through etcd. But each holds only if the format mark has
 * not changed since it was sent, and so touching that mark is a *fence*. When the watch reaches the fence, it has
 * either shown the ticket, and the write is done, or the transaction can never take effect, and is sent again. */
#include <inttypes.h>

#include "store/etcd/state.h"

enum { MOST_SENT = 128, PATIENCES_PER_WRITE = 15, TICKET_SIZE = 40 };

typedef enum {
    WRITE_SENT,
    WRITE_APPLIED,  /* It waits for the watch to reach its revision. */
    WRITE_DECLINED, /* A condition did not hold. It waits for a probe. */
    WRITE_REFUSED,  /* Likewise, since an etcd that is out of space may apply what it refuses. */
    WRITE_DOUBTED,  /* It waits for its ticket, or a fence. */
} Stage;

typedef struct {
    EtcdStore *store;
    StoreWrite asked; /* With etcd's key and revision. */
    StoreWritten *on_written;
    void *context;
    Duration deadline;
    int64_t asked_at, sent_at; /* The follower's revision then. */
    Stage stage;
    GrpcCall *call;
    char ticket[TICKET_SIZE];
    bool may_have_missed_ticket;
    int64_t revision;
    uint64_t probe;
    const char *refusal;
    GList link;
    Arena arena;
} Errand;

static GQueue *queue_for(Outbox *outbox, const Errand *errand)
{
    return errand->asked.is_guarded ? &outbox->waiting_guarded : &outbox->waiting;
}

void outbox_add(Store *base, const StoreWrite *write, StoreWritten *on_written, void *context)
{
    EtcdStore *store = (EtcdStore *)base;
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){store,
                       *write,
                       on_written,
                       context,
                       loop_uptime() + PATIENCES_PER_WRITE * store->patience,
                       .asked_at = store->feed.revision,
                       .link = {errand}};
    errand->asked.key = arena_printf(&errand->arena, "%s%s", store->layout.prefix, write->key);
    if (write->value.data)
        errand->asked.value.data = arena_strndup(&errand->arena, write->value.data, write->value.size);
    if (write->expected) /* No key has the revision 1, which is that of an empty etcd. */
        errand->asked.expected = MAX(write->expected - store->origin.offset, 1);
    g_queue_push_tail_link(queue_for(&store->outbox, errand), &errand->link);
    timer_soon(store->turn);
}

static void answer(Errand *errand, StoreResult result, const char *failure)
{
    int64_t revision = result == STORE_DONE ? errand->revision + errand->store->origin.offset : 0;
    if (errand->on_written)
        errand->on_written(errand->context, result, revision, failure);
    arena_clear(&errand->arena);
    g_free(errand);
}

static void doubt(Errand *errand)
{
    Outbox *outbox = &errand->store->outbox;
    g_clear_pointer(&errand->call, grpc_cancel);
    if (errand->stage != WRITE_SENT)
        return;
    errand->stage = WRITE_DOUBTED;
    outbox->doubted_at = MAX(outbox->doubted_at, errand->sent_at);
}

static void on_verdict(void *context, const GrpcResult *unvetted)
{
    Errand *errand = context;
    EtcdStore *store = errand->store;
    GrpcResult result = members_vet(store->members, unvetted);
    const Etcd__Verdict *verdict = result.answer;
    errand->call = NULL;
    timer_soon(store->turn);
    if (verdict && verdict->has_acted) {
        errand->stage = WRITE_APPLIED;
        errand->revision = verdict->header->revision;
    } else if (errand->stage == WRITE_SENT && (verdict || members_have_refused(&result))) {
        errand->stage = verdict ? WRITE_DECLINED : WRITE_REFUSED;
        errand->refusal = arena_strdup(&errand->arena, result.message);
        errand->probe = feed_want_probe(store);
    } else if (errand->stage == WRITE_SENT) {
        etcd_fail_over(store, &result);
    }
}

static void send_errand(EtcdStore *store, Errand *errand)
{
    Outbox *outbox = &store->outbox;
    const Layout *layout = &store->layout;
    const StoreWrite *asked = &errand->asked;
    errand->stage = WRITE_SENT;
    errand->sent_at = store->feed.revision;
    errand->may_have_missed_ticket = false;
    g_snprintf(errand->ticket, TICKET_SIZE, "%016" PRIx64 "-%" PRIu64, outbox->identity, ++outbox->n_tickets);

    g_auto(Arena) arena = {0};
    Transaction *transaction = transaction_new(&arena);
    transaction_if_created_at(&arena, transaction, layout->format, store->origin.birth);
    transaction_if_unchanged_since(&arena, transaction, layout->format, errand->sent_at);
    transaction_if_modified_at(&arena, transaction, asked->key, asked->expected);
    if (asked->is_guarded)
        transaction_if_unchanged_since(&arena, transaction, layout->guard, errand->sent_at);
    transaction_put(&arena, transaction, asked->is_guarded ? layout->guard : layout->ticket,
                    bytes_of_text(errand->ticket));
    if (asked->value.data)
        transaction_put(&arena, transaction, asked->key, asked->value);
    else
        transaction_delete(&arena, transaction, asked->key);
    errand->call = members_call(store->members, transaction, on_verdict, errand);
    outbox->has_sent_guarded |= asked->is_guarded;
    g_queue_push_tail_link(&outbox->sent, &errand->link);
}

bool outbox_note_ticket(Outbox *outbox, const Etcd__Entry *mark)
{
    Bytes ticket = etcd_value(mark);
    for (const GList *link = outbox->sent.head; link; link = link->next) {
        Errand *errand = link->data;
        if (ticket.size == strlen(errand->ticket) && memcmp(ticket.data, errand->ticket, ticket.size) == 0) {
            errand->stage = WRITE_APPLIED;
            errand->revision = mark->modified;
            return true;
        }
    }
    return false;
}

void outbox_note_gap(Outbox *outbox)
{
    for (const GList *link = outbox->sent.head; link; link = link->next)
        ((Errand *)link->data)->may_have_missed_ticket = true;
}

void outbox_disconnect(EtcdStore *store)
{
    g_clear_pointer(&store->outbox.fence, grpc_cancel);
    for (const GList *link = store->outbox.sent.head; link; link = link->next)
        doubt(link->data);
}

static Errand *take_back(Errand *errand)
{
    Outbox *outbox = &errand->store->outbox;
    doubt(errand);
    g_queue_unlink(&outbox->sent, &errand->link);
    outbox->has_sent_guarded &= !errand->asked.is_guarded;
    return errand;
}

static const char *why_give_up(const EtcdStore *store, const Errand *errand, Duration now)
{
    return store->failure ?: now > errand->deadline ? "etcd has not taken the write in time" : NULL;
}

/* Whether the follower has heard all that there is to hear of it. */
static bool is_settled(const Feed *feed, const Errand *errand)
{
    if (errand->call || !feed->is_current)
        return false;
    if (errand->stage == WRITE_APPLIED)
        return feed->revision >= errand->revision;
    return errand->stage == WRITE_DOUBTED ? feed->fenced_at > errand->sent_at : feed->confirmed_probe >= errand->probe;
}

static void conclude(EtcdStore *store, Errand *errand)
{
    if (errand->stage == WRITE_APPLIED)
        answer(errand, STORE_DONE, NULL);
    else if (errand->stage != WRITE_DECLINED && errand->may_have_missed_ticket)
        answer(errand, STORE_UNKNOWN, "etcd has compacted the history that would tell");
    else if (errand->stage == WRITE_REFUSED)
        answer(errand, STORE_FAILED, errand->refusal);
    else if (store->feed.fenced_at > errand->sent_at)
        g_queue_push_head_link(queue_for(&store->outbox, errand), &errand->link);
    else
        answer(errand, STORE_CONFLICT, NULL);
}

static void settle_sent(EtcdStore *store, Duration now)
{
    for (GList *link = store->outbox.sent.head, *next; link; link = next) {
        next = link->next;
        Errand *errand = link->data;
        const char *failure = why_give_up(store, errand, now);
        if (is_settled(&store->feed, errand))
            conclude(store, take_back(errand));
        else if (failure)
            answer(errand, take_back(errand)->stage == WRITE_DECLINED ? STORE_FAILED : STORE_UNKNOWN, failure);
    }
}

static bool owes_fence(const EtcdStore *store)
{
    return store->outbox.doubted_at > 0 && store->feed.fenced_at <= store->outbox.doubted_at;
}

static void on_fenced(void *context, const GrpcResult *result)
{
    EtcdStore *store = context;
    store->outbox.fence = NULL;
    store->outbox.fence_probe = feed_want_probe(store);
    if (members_have_refused(result))
        store->outbox.doubted_at = 0; /* The next writes will hear the reason for themselves. */
    else if (result->code != GRPC_OK)
        etcd_fail_over(store, result);
}

static void send_fence(EtcdStore *store)
{
    g_auto(Arena) arena = {0};
    Transaction *fence = transaction_new(&arena);
    transaction_if_created_at(&arena, fence, store->layout.format, store->origin.birth);
    transaction_if_unchanged_since(&arena, fence, store->layout.format, store->outbox.doubted_at);
    transaction_touch(&arena, fence, store->layout.format);
    store->outbox.fence = members_call(store->members, fence, on_fenced, store);
}

/* Guarded writes go one by one: each changes the guard, and the next must have seen that. */
static bool may_send(const EtcdStore *store, const Errand *errand)
{
    const Outbox *outbox = &store->outbox;
    return store->feed.is_connected && store->feed.is_current && !owes_fence(store) &&
           (errand->asked.is_guarded ? !outbox->has_sent_guarded : outbox->sent.length < MOST_SENT);
}

static bool is_doomed(const Feed *feed, const Errand *errand)
{
    const StoreWrite *asked = &errand->asked;
    bool is_outdated = asked->is_guarded && feed->guarded_at > errand->asked_at;
    return feed->is_current && feed->revision >= feed->guarded_at &&
           (is_outdated || (!asked->value.data && !asked->expected));
}

/* What the callbacks add waits for the next turn. */
static void send_waiting(EtcdStore *store, GQueue *waiting, Duration now)
{
    for (guint n = waiting->length; n > 0; n--) {
        Errand *errand = g_queue_peek_head(waiting);
        const char *failure = why_give_up(store, errand, now);
        bool is_conflict = is_doomed(&store->feed, errand);
        if (!failure && !is_conflict && !may_send(store, errand))
            return;
        g_queue_pop_head_link(waiting);
        if (failure || is_conflict)
            answer(errand, failure ? STORE_FAILED : STORE_CONFLICT, failure);
        else
            send_errand(store, errand);
    }
}

void outbox_advance(EtcdStore *store)
{
    Outbox *outbox = &store->outbox;
    Duration now = loop_uptime();
    settle_sent(store, now);
    if (owes_fence(store) && store->feed.is_connected && !outbox->fence &&
        store->feed.confirmed_probe >= outbox->fence_probe)
        send_fence(store);
    send_waiting(store, &outbox->waiting, now);
    send_waiting(store, &outbox->waiting_guarded, now);
}

bool outbox_is_empty(const Outbox *outbox)
{
    return outbox->waiting.length + outbox->waiting_guarded.length + outbox->sent.length == 0;
}
