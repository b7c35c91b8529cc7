#include "agent/lease.h"

#include "net/log.h"

struct NodeLease {
    Client *client;
    Symbol name, uid; /* The node's. */
    Duration period, retry;
    Bucket *warnings;
    Timer *timer;
    Pending *request;
    bool is_missing, is_claimed;
};

static void on_answer(void *context, const Answer *answer)
{
    NodeLease *lease = context;
    lease->request = NULL;
    if (answer_is_ok(answer)) {
        lease->is_missing = false;
        lease->is_claimed = true;
        lease->retry = 0;
        return;
    }
    if (answer->status == (lease->is_missing ? 409 : 404)) {
        lease->is_missing = !lease->is_missing;
        lease->is_claimed = false;
        timer_soon(lease->timer);
        return;
    }
    if (!lease->retry && bucket_take(lease->warnings, loop_uptime()) == 0)
        log_warning("cannot renew a node's lease; trying again", "node", lease->name, "error", answer->message);
    Duration wait = back_off(&lease->retry);
    timer_start(lease->timer, MIN(wait, lease->period));
}

/* The node owns it, so that it goes when the node does. */
static void claim(const NodeLease *lease, Arena *arena, Value *body)
{
    Value *metadata = value_ensure(arena, body, "metadata", VALUE_MAP), *spec = value_get(body, "spec");
    Value *owner =
        value_append(value_ensure(arena, metadata, "ownerReferences", VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_text(arena, body, "apiVersion", "coordination.k8s.io/v1");
    value_set_text(arena, body, "kind", "Lease");
    value_set_text(arena, metadata, "name", lease->name);
    value_set_text(arena, owner, "apiVersion", "v1");
    value_set_text(arena, owner, "kind", "Node");
    value_set_text(arena, owner, "name", lease->name);
    value_set_text(arena, owner, "uid", lease->uid);
    value_set_text(arena, spec, "holderIdentity", lease->name);
    value_set_int(arena, spec, "leaseDurationSeconds", CLAMP(4 * lease->period / INSTANT_SECOND, 1, INT32_MAX));
}

static void beat(void *context)
{
    NodeLease *lease = context;
    timer_start(lease->timer, lease->period);
    if (lease->request)
        return;
    g_auto(Arena) arena = {0};
    Value *body = value_new(&arena, VALUE_MAP);
    value_set_text(&arena, value_ensure(&arena, body, "spec", VALUE_MAP), "renewTime",
                   instant_format_micro(&arena, loop_now()));
    if (!lease->is_claimed)
        claim(lease, &arena, body);
    Call call = {
        lease->is_missing ? "POST" : "PATCH",
        schema_resource("coordination.k8s.io/v1", "Lease"),
        NAMESPACE_OF_NODE_LEASES,
        lease->is_missing ? NULL : lease->name,
        .manager = "kubelet",
        .body = body,
        .patch = PATCH_MERGE,
        .urgency = URGENCY_URGENT,
        .timeout = 10 * INSTANT_SECOND,
        .ignores_object = true,
    };
    lease->request = client_call(lease->client, &call, on_answer, lease);
}

NodeLease *node_lease_new(Client *client, const Node *node, Duration period, Duration delay, Bucket *warnings)
{
    NodeLease *lease = g_new(NodeLease, 1);
    *lease = (NodeLease){client, symbol_ref(node->meta.name), symbol_ref(node->meta.uid),
                         period, .warnings = warnings,        .timer = timer_new(client_loop(client), beat, lease)};
    timer_start(lease->timer, delay);
    return lease;
}

void node_lease_free(NodeLease *lease)
{
    if (!lease)
        return;
    if (lease->request)
        client_cancel(lease->client, lease->request);
    timer_free(lease->timer);
    symbol_unref(lease->name);
    symbol_unref(lease->uid);
    g_free(lease);
}
