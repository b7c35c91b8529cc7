#include "client/election.h"

#include "client/pace.h"
#include "net/log.h"

#define RETRY_JITTER 1.2

enum { MOST_RELEASES = 3 };

typedef enum { STANDING, LEADING, RESIGNING, OVER } Stage;

struct Election {
    Client *client;
    ElectionOptions options;
    const char *identity;
    Stage stage;
    Pending *pending;
    Timer *next_try, *expiry;
    Duration write_began, leads_until;
    bool may_hold;     /* It has sent a write, which may have had its effect. */
    bool skipped_read; /* The write under way trusts the last answer. */
    int n_releases;
    Callback *on_done;
    void *done_context;
    Arena arena;

    /* The Lease as last seen, and the uptime at which its spec was seen to change. The times within it are by another
     * machine's clock, and are never compared with ours. */
    Value *lease;
    Duration changed;
    Arena lease_arena;
};

static const char *holder(const Election *election)
{
    return value_text_at(election->lease, "spec.holderIdentity");
}

static bool is_holder(const Election *election)
{
    return g_str_equal(holder(election), election->identity);
}

static bool is_held_by_another(const Election *election)
{
    int64_t seconds = value_int(value_at(election->lease, "spec.leaseDurationSeconds"), 0);
    return *holder(election) && !is_holder(election) && loop_uptime() < instant_after(election->changed, seconds);
}

static void observe(Election *election, const Value *lease)
{
    const char *new_holder = value_text_at(lease, "spec.holderIdentity");
    if (*new_holder && !g_str_equal(new_holder, holder(election)) && !g_str_equal(new_holder, election->identity))
        log_info("another leads", "lease", election->options.name, "holder", new_holder);
    if (!value_equal(value_get(lease, "spec"), value_get(election->lease, "spec")))
        election->changed = loop_uptime();
    arena_reset(&election->lease_arena);
    election->lease = value_copy(&election->lease_arena, lease);
}

static void call(Election *election, const char *method, const Value *body, AnswerHandler *on_answer)
{
    const Call request = {
        .method = method,
        .resource = schema_resource("coordination.k8s.io/v1", "Lease"),
        .namespace = election->options.namespace,
        .name = g_str_equal(method, "POST") ? NULL : election->options.name,
        .body = body,
        .urgency = URGENCY_URGENT,
        /* So that one request that hangs does not cost the lease. */
        .timeout = MAX(election->options.renew_deadline / 2, INSTANT_SECOND),
    };
    election->pending = client_call(election->client, &request, on_answer, election);
}

/* The Lease as last seen, with its resourceVersion, so that a write fails if another came between. */
static Value *draft_lease(const Election *election, Arena *arena, const char *new_holder, Duration duration)
{
    Value *lease = election->lease ? value_copy(arena, election->lease) : value_new(arena, VALUE_MAP);
    value_set_text(arena, lease, "apiVersion", "coordination.k8s.io/v1");
    value_set_text(arena, lease, "kind", "Lease");
    Value *metadata = value_ensure(arena, lease, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "name", election->options.name);
    value_set_text(arena, metadata, "namespace", election->options.namespace);
    value_remove(metadata, "managedFields");
    Value *spec = value_ensure(arena, lease, "spec", VALUE_MAP);
    const char *now = instant_format_micro(arena, loop_now());
    bool takes_over = election->lease && !is_holder(election);
    value_set_text(arena, spec, "holderIdentity", new_holder);
    value_set_int(arena, spec, "leaseDurationSeconds", (duration + INSTANT_SECOND - 1) / INSTANT_SECOND);
    if (!g_str_equal(new_holder, holder(election)))
        value_set_text(arena, spec, "acquireTime", now);
    value_set_text(arena, spec, "renewTime", now);
    int32_t transitions = (int32_t)value_int(value_get(spec, "leaseTransitions"), 0);
    value_set_int(arena, spec, "leaseTransitions", transitions + (takes_over && transitions < INT32_MAX));
    return lease;
}

static void stand_down(Election *election, Stage stage)
{
    if (election->pending)
        client_cancel(election->client, g_steal_pointer(&election->pending));
    if (election->stage == LEADING)
        client_fence_writes(election->client, 0, 0);
    timer_stop(election->next_try);
    timer_stop(election->expiry);
    election->stage = stage;
}

static void lose(Election *election, const char *cause)
{
    log_error("lost the lease", "lease", election->options.name, "cause", cause);
    stand_down(election, OVER);
    if (election->options.on_lost)
        election->options.on_lost(election->options.context);
}

static void on_expiry(void *context)
{
    lose(context, "it was not renewed in time");
}

static bool is_overdue(const Election *election)
{
    return election->stage == LEADING && loop_uptime() >= election->leads_until;
}

static void try_later(Election *election)
{
    Duration period = election->options.retry_period;
    timer_start(election->next_try, election->stage == LEADING ? period : jittered(period, RETRY_JITTER));
}

static void try_after_failure(Election *election, const Answer *answer)
{
    if (answer->status != 409)
        log_warning("cannot reach the lease", "lease", election->options.name, "cause", answer->message);
    try_later(election);
}

static void on_read(void *context, const Answer *answer);

static void on_written(void *context, const Answer *answer)
{
    Election *election = context;
    election->pending = NULL;
    if (is_overdue(election)) {
        on_expiry(election);
        return;
    }
    if (!answer_is_ok(answer)) {
        if (election->skipped_read)
            call(election, "GET", NULL, on_read);
        else
            try_after_failure(election, answer);
        return;
    }
    observe(election, answer->object);
    /* Others count from when they see the write, which is after it began, however late its answer came. */
    election->leads_until = election->write_began + election->options.renew_deadline;
    Duration left = election->leads_until - loop_uptime();
    bool wins = election->stage == STANDING && left > 0;
    if (wins)
        election->stage = LEADING;
    try_later(election);
    if (election->stage != LEADING)
        return;
    /* Half of the time before another may take over is left for a write's way to the server. */
    Duration grace = (election->options.lease_duration - election->options.renew_deadline) / 2;
    client_fence_writes(election->client, election->leads_until, grace);
    timer_start(election->expiry, left);
    if (wins)
        log_info("won the lease", "lease", election->options.name, "identity", election->identity);
    if (wins && election->options.on_won)
        election->options.on_won(election->options.context);
}

static void claim(Election *election, bool skips_read)
{
    g_auto(Arena) arena = {0};
    election->write_began = loop_uptime();
    election->skipped_read = skips_read;
    election->may_hold = true;
    call(election, election->lease ? "PUT" : "POST",
         draft_lease(election, &arena, election->identity, election->options.lease_duration), on_written);
}

static void stand_by(Election *election)
{
    try_later(election);
    if (election->options.on_beaten)
        election->options.on_beaten(election->options.context);
}

static void on_read(void *context, const Answer *answer)
{
    Election *election = context;
    election->pending = NULL;
    if (!answer_is_ok(answer) && answer->status != 404) {
        try_after_failure(election, answer);
        return;
    }
    observe(election, answer_is_ok(answer) ? answer->object : NULL);
    if (is_overdue(election))
        on_expiry(election);
    else if (!is_held_by_another(election))
        claim(election, false);
    else if (election->stage == LEADING)
        lose(election, "another holds it");
    else
        stand_by(election);
}

static void end_resignation(Election *election)
{
    election->stage = OVER;
    if (election->on_done)
        election->on_done(election->done_context);
}

static void on_read_to_release(void *context, const Answer *answer);

static void on_released(void *context, const Answer *answer)
{
    Election *election = context;
    election->pending = NULL;
    /* A renewal that was cancelled too late may have come between. */
    if (answer->status == 409 && ++election->n_releases < MOST_RELEASES) {
        call(election, "GET", NULL, on_read_to_release);
        return;
    }
    if (answer_is_ok(answer))
        log_info("gave up the lease", "lease", election->options.name);
    else
        log_warning("cannot give up the lease", "lease", election->options.name, "cause", answer->message);
    end_resignation(election);
}

static void on_read_to_release(void *context, const Answer *answer)
{
    Election *election = context;
    election->pending = NULL;
    observe(election, answer_is_ok(answer) ? answer->object : NULL);
    if (is_holder(election))
        call(election, "PUT", draft_lease(election, answer->arena, "", INSTANT_SECOND), on_released);
    else
        end_resignation(election);
}

static void on_next_try(void *context)
{
    Election *election = context;
    if (election->stage == RESIGNING && election->may_hold)
        call(election, "GET", NULL, on_read_to_release);
    else if (election->stage == RESIGNING)
        end_resignation(election);
    else if (is_overdue(election))
        on_expiry(election);
    else if (election->stage == LEADING && is_holder(election))
        claim(election, true);
    else
        call(election, "GET", NULL, on_read);
}

Election *election_new(Client *client, const ElectionOptions *options)
{
    Election *election = g_new(Election, 1);
    *election = (Election){
        .client = client,
        .options = *options,
        .next_try = timer_new(client_loop(client), on_next_try, election),
        .expiry = timer_new(client_loop(client), on_expiry, election),
    };
    g_autofree char *uuid = g_uuid_string_random();
    election->identity = options->identity ? arena_strdup(&election->arena, options->identity)
                                           : arena_printf(&election->arena, "%s_%s", g_get_host_name(), uuid);
    election->options.namespace = arena_strdup(&election->arena, options->namespace);
    election->options.name = arena_strdup(&election->arena, options->name);
    timer_soon(election->next_try);
    return election;
}

void election_free(Election *election)
{
    if (!election)
        return;
    stand_down(election, OVER);
    timer_free(election->next_try);
    timer_free(election->expiry);
    arena_clear(&election->lease_arena);
    arena_clear(&election->arena);
    g_free(election);
}

const char *election_identity(const Election *election)
{
    return election->identity;
}

const char *election_lease_uid(const Election *election)
{
    return value_text_at(election->lease, "metadata.uid");
}

bool election_is_leading(const Election *election)
{
    return election->stage == LEADING && !is_overdue(election);
}

void election_resign(Election *election, Callback *on_done, void *context)
{
    stand_down(election, RESIGNING);
    election->on_done = on_done;
    election->done_context = context;
    timer_soon(election->next_try);
}
