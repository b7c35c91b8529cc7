#include "agent/machine/registration.h"

#include "agent/lease.h"
#include "client/feed.h"
#include "net/log.h"

/* Should someone keep undoing the status, the node does not flood the server. */
enum { WRITES_PER_MINUTE = 30, WRITES_AT_ONCE = 20, WARNINGS_PER_MINUTE = 2 };

struct Registration {
    Client *client;
    RegistrationOptions options;
    Following *following;
    const Node *node; /* NULL while there is none. */
    NodeLease *lease;
    Timer *timer;
    Pending *request;
    Arena sent_arena;
    NodeReport sent; /* Its changes are told once they are written. */
    Duration retry, rests_until;
    Bucket writes, warnings;
    bool is_synced, is_ahead_of_watch;
    bool has_met_node, is_vouched_for;
    bool tells_of_start, has_told_of_start; /* By the write under way, and by any. */
};

static void tell(const Registration *registration, bool is_warning, const char *reason, const char *note)
{
    node_tell(registration->options.recorder, registration->options.name, registration->node->meta.uid, is_warning,
              reason, note);
}

static void forget_node(Registration *registration)
{
    g_clear_pointer(&registration->lease, node_lease_free);
    object_unref((const Object *)g_steal_pointer(&registration->node));
    registration->is_vouched_for = registration->is_ahead_of_watch = false;
    timer_soon(registration->timer);
}

static void warn_of_unused_flags(const Description *description, const Value *node)
{
    VALUE_EACH (label, description->labels) {
        if (!value_equal(label, value_get(value_at(node, "metadata.labels"), label->key)))
            log_warning("the node exists without this label; add it with kubectl label", "label", label->key);
    }
    VALUE_EACH (taint, description->taints) {
        const char *key = value_text_at(taint, "key");
        if (!value_find(value_at(node, "spec.taints"), "key", key))
            log_warning("the node exists without this taint; add it with kubectl taint", "taint", key);
    }
}

static void meet_node(Registration *registration, const Value *node)
{
    g_auto(Arena) arena = {0};
    Description description = registration->options.describe(registration->options.context, &arena);
    const char *boot = value_text_at(description.info, "bootID"), *last = value_text_at(node, "status.nodeInfo.bootID");
    registration->has_met_node = true;
    tell(registration, false, "Starting", "Starting kubelet.");
    if (*last && !g_str_equal(boot, last))
        tell(registration, true, "Rebooted",
             arena_printf(&arena, "Node %s has been rebooted, boot id: %s", description.name, boot));
    warn_of_unused_flags(&description, node);
}

static void take_node(Registration *registration, const Value *document, bool is_from_watch)
{
    const Node *node AUTO_UNREF = (const Node *)object_new(KIND_NODE, document), *old = registration->node;
    if (old && old->meta.uid != node->meta.uid)
        forget_node(registration);
    /* An answer and the watch overtake each other. */
    else if (old && node->meta.version < old->meta.version && (!is_from_watch || registration->is_ahead_of_watch))
        return;
    registration->is_ahead_of_watch = !is_from_watch;
    object_unref((const Object *)registration->node);
    registration->node = (const Node *)object_ref(&node->meta);
    if (!registration->has_met_node)
        meet_node(registration, document);
    if (!registration->lease)
        registration->lease =
            node_lease_new(registration->client, node, registration->options.heartbeat, 0, &registration->warnings);
    timer_soon(registration->timer);
}

static void announce(const Registration *registration)
{
    if (registration->is_vouched_for)
        registration->options.on_node(registration->options.context, registration->node);
}

static void on_put(void *registration, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    take_node(registration, node, true);
    announce(registration);
}

static void on_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    Registration *registration = context;
    if (!registration->node || !g_str_equal(registration->node->meta.uid, value_text_at(node, "metadata.uid")))
        return;
    log_warning("the node was deleted; registering it again", "node", registration->options.name);
    forget_node(registration);
}

static void on_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Registration *registration = context;
    registration->is_synced = true;
    timer_soon(registration->timer);
}

static void on_answer(void *context, const Answer *answer)
{
    Registration *registration = context;
    registration->request = NULL;
    timer_soon(registration->timer);
    if (answer_is_ok(answer) && answer->object) {
        registration->retry = 0;
        registration->has_told_of_start |= registration->tells_of_start;
        take_node(registration, answer->object, false);
        registration->is_vouched_for = true;
        node_tell_changes(registration->options.recorder, registration->options.name, registration->node->meta.uid,
                          &registration->sent);
        announce(registration);
        return;
    }
    registration->rests_until = loop_uptime() + back_off(&registration->retry);
    if (answer->status == 404)
        forget_node(registration);
    else if (answer->status != 409 && bucket_take(&registration->warnings, loop_uptime()) == 0)
        log_warning("cannot write the node; trying again", "node", registration->options.name, "error",
                    answer->message);
}

static void send_change(Registration *registration, const NodeChange *change)
{
    arena_clear(&registration->sent_arena);
    registration->sent = (NodeReport){0};
    SPAN_EACH (reason, change->report.changes)
        span_append(&registration->sent_arena, registration->sent.changes, *reason);
    Call call = {"POST",
                 kind_resource(KIND_NODE),
                 .manager = "kubelet",
                 .body = change->body,
                 .urgency = URGENCY_URGENT,
                 .timeout = 10 * INSTANT_SECOND};
    if (registration->node) {
        call.method = "PATCH";
        call.name = registration->options.name;
        call.subresource = "status";
    }
    registration->request = client_call(registration->client, &call, on_answer, registration);
}

static void tend(void *context)
{
    Registration *registration = context;
    if (!registration->is_synced || registration->request)
        return;
    g_auto(Arena) arena = {0};
    Description description = registration->options.describe(registration->options.context, &arena);
    const Value *stored = registration->node ? object_document(&arena, &registration->node->meta) : NULL;
    /* A fresh heartbeat in the status shows that this process, and not the last one, takes pods. */
    description.is_news = registration->tells_of_start = !description.is_starting && !registration->has_told_of_start;
    NodeChange change = description_compare(&arena, &description, stored, loop_now());
    if (!change.body) {
        timer_start_at(registration->timer, change.report.next);
        if (!registration->is_vouched_for) {
            registration->is_vouched_for = true;
            announce(registration);
        }
        return;
    }
    Duration now = loop_uptime();
    Duration wait =
        now < registration->rests_until ? registration->rests_until - now : bucket_take(&registration->writes, now);
    if (wait)
        timer_start(registration->timer, wait);
    else
        send_change(registration, &change);
}

void registration_refresh(Registration *registration)
{
    timer_soon(registration->timer);
}

Registration *registration_new(Client *client, const RegistrationOptions *options)
{
    g_autofree char *selector = g_strconcat("metadata.name=", options->name, NULL);
    Registration *registration = g_new(Registration, 1);
    *registration = (Registration){
        client,
        *options,
        feed_follow(client, kind_resource(KIND_NODE), selector, (Follower){on_put, on_gone, on_synced, registration}),
        .timer = timer_new(client_loop(client), tend, registration),
        .writes = bucket_of(WRITES_PER_MINUTE / 60.0, WRITES_AT_ONCE),
        .warnings = bucket_of(WARNINGS_PER_MINUTE / 60.0, WARNINGS_PER_MINUTE),
    };
    return registration;
}

void registration_free(Registration *registration)
{
    if (!registration)
        return;
    if (registration->request)
        client_cancel(registration->client, registration->request);
    feed_leave(registration->following);
    forget_node(registration);
    timer_free(registration->timer);
    arena_clear(&registration->sent_arena);
    g_free(registration);
}
