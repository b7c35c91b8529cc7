#include "agent/simulation/simulated_node.h"

#include "agent/alarm.h"
#include "doc/patch.h"
#include "net/log.h"

/* Between the first beats of two nodes. */
static const Duration lease_spacing = INSTANT_SECOND / 100;

static void on_timer(void *simulated)
{
    simulated_node_tend(simulated);
}

SimulatedNode *simulated_node_new(Simulation *simulation, const char *name)
{
    SimulatedNode *simulated = g_new(SimulatedNode, 1);
    *simulated = (SimulatedNode){simulation, symbol_new(name), .runtime = simulated_runtime(simulation->simulator)};
    simulated->agent = agent_new(simulation->agency, name, &simulated->runtime.runtime);
    return simulated;
}

static void stop_awaiting(SimulatedNode *simulated)
{
    if (simulated->is_awaited && --simulated->simulation->n_awaited == 0)
        timer_soon(simulated->simulation->synced);
    simulated->is_awaited = false;
}

static void set_address(SimulatedNode *simulated, Address address)
{
    addresses_claim(simulated->simulation->addresses, address);
    addresses_release(simulated->simulation->addresses, simulated->address);
    simulated->address = address;
}

static void let_go(SimulatedNode *simulated)
{
    if (simulated->request)
        client_cancel(simulated->simulation->client, g_steal_pointer(&simulated->request));
    g_clear_pointer(&simulated->lease, node_lease_free);
    g_clear_pointer(&simulated->timer, timer_free);
    object_unref((const Object *)g_steal_pointer(&simulated->node));
    agent_set_node(simulated->agent, NULL, NULL);
    set_address(simulated, 0);
    simulated->annotations = 0;
    stop_awaiting(simulated);
}

void simulated_node_free(SimulatedNode *simulated)
{
    let_go(simulated);
    agent_free(simulated->agent);
    object_unref(simulated->wanted);
    symbol_unref(simulated->name);
    g_free(simulated);
}

bool simulated_node_is_idle(const SimulatedNode *simulated)
{
    return !simulated->node && !simulated->wanted && !simulated->request && !agent_has_pods(simulated->agent);
}

static void read_script(SimulatedNode *simulated, const Value *node)
{
    g_auto(Arena) arena = {0};
    AnnotationReader reader = {&arena};
    simulated->script = node_script_read(&reader, node);
    uint64_t annotations = annotations_digest(value_at(node, "metadata.annotations"));
    if (annotations == simulated->annotations)
        return;
    simulated->annotations = annotations;
    SPAN_EACH (complaint, reader.complaints)
        node_tell(simulated->simulation->options.recorder, simulated->name, simulated->node->meta.uid, true,
                  REASON_BAD_ANNOTATION, *complaint);
    simulator_recheck(simulated->simulation->simulator);
}

void simulated_node_put(SimulatedNode *simulated, const Value *node)
{
    g_clear_pointer(&simulated->wanted, object_unref);
    if (!value_text_is(value_get(value_at(node, "metadata.labels"), LABEL_SIMULATED), "true")) {
        let_go(simulated);
        return;
    }
    object_unref((const Object *)simulated->node);
    simulated->node = (const Node *)object_new(KIND_NODE, node);
    simulated->is_stale = false;
    read_script(simulated, node);
    if (*node_status_address(node))
        set_address(simulated, address_parse(node_status_address(node)));
    AddressRange range = address_range_parse(value_text_at(node, "spec.podCIDR"));
    if (range.first != simulated->runtime.pod_range.first)
        simulated->runtime.pod_range = range;
    simulated->runtime.assumes_config = simulated->script.assumes_config;
    simulated_node_tend(simulated);
}

static void on_answer(void *context, const Answer *answer)
{
    SimulatedNode *simulated = context;
    simulated->request = NULL;
    /* After a conflict the watch brings what to write on, or the node that someone else has created. */
    if (answer_is_ok(answer) || answer->status == 409) {
        simulated->retry = 0;
        if (simulated->node)
            simulated_node_tend(simulated);
        return;
    }
    if (!simulated->retry && bucket_take(&simulated->simulation->warnings, loop_uptime()) == 0)
        log_warning("cannot write a simulated node; trying again", "node", simulated->name, "error", answer->message);
    simulated->is_stale = false;
    alarm_set(&simulated->timer, client_loop(simulated->simulation->client), loop_now() + back_off(&simulated->retry),
              on_timer, simulated);
}

static void send_call(SimulatedNode *simulated, Call call)
{
    call.resource = kind_resource(KIND_NODE);
    call.manager = "kubelet";
    call.ignores_object = true;
    simulated->is_stale = true;
    simulated->request = client_call(simulated->simulation->client, &call, on_answer, simulated);
}

static NodeReport make_report(SimulatedNode *simulated, Arena *arena, const Value *node, const NodeScript *script)
{
    if (!simulated->address && !*node_status_address(node))
        simulated->address = addresses_take(simulated->simulation->addresses, &simulated->simulation->range);
    const char *address = simulated->address ? arena_strdup(arena, ADDRESS_TEXT(simulated->address)) : NULL;
    return node_status_report(arena, node, script, address, loop_now());
}

/* It is created whole, so it takes one write. */
static void create(SimulatedNode *simulated, Arena *arena)
{
    Value *node = object_document(arena, simulated->wanted), *patch = value_new(arena, VALUE_MAP);
    NodeScript script = node_script_read(&(AnnotationReader){arena}, node);
    Value *labels = node_missing_labels(arena, node), *status = make_report(simulated, arena, node, &script).status;
    if (labels)
        value_add(value_ensure(arena, patch, "metadata", VALUE_MAP), "labels", labels);
    if (status)
        value_add(patch, "status", status);
    send_call(simulated, (Call){"POST", .body = patch_merge(arena, node, patch)});
}

/* The version keeps a write from undoing one that it has not seen. */
static void write_node(SimulatedNode *simulated, Arena *arena, const Value *node)
{
    Value *body = value_new(arena, VALUE_MAP), *metadata = value_ensure(arena, body, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "resourceVersion", value_text_at(node, "metadata.resourceVersion"));
    Value *labels = node_missing_labels(arena, node);
    if (labels) {
        value_add(metadata, "labels", labels);
        send_call(simulated, (Call){"PATCH", .name = simulated->name, .body = body});
        return;
    }
    NodeReport report = make_report(simulated, arena, node, &simulated->script);
    if (!report.status) {
        alarm_set(&simulated->timer, client_loop(simulated->simulation->client), report.next, on_timer, simulated);
        stop_awaiting(simulated);
        return;
    }
    node_tell_changes(simulated->simulation->options.recorder, simulated->name, simulated->node->meta.uid, &report);
    value_add(body, "status", report.status);
    send_call(simulated, (Call){"PATCH", .name = simulated->name, .subresource = "status", .body = body});
}

static void start_heartbeat(SimulatedNode *simulated)
{
    Simulation *simulation = simulated->simulation;
    Duration period = simulation->options.heartbeat;
    Duration delay = node_is_lost(simulated->node) ? 0 : (Duration)simulation->n_leases++ * lease_spacing % period;
    simulated->lease = node_lease_new(simulation->client, simulated->node, period, delay, &simulation->warnings);
}

void simulated_node_tend(SimulatedNode *simulated)
{
    g_auto(Arena) arena = {0};
    if (simulated->simulation->n_unsynced > 0)
        return;
    bool may_write = !simulated->request && !simulated->is_stale;
    if (simulated->wanted && may_write)
        create(simulated, &arena);
    if (!simulated->node)
        return;

    const Value *node = object_document(&arena, &simulated->node->meta);
    if (!simulated->script.has_heartbeat)
        agent_set_paused(simulated->agent, true);
    if (node_status_is_complete(node))
        agent_set_node(simulated->agent, simulated->node, node_status_address(node));
    if (!simulated->script.has_heartbeat) {
        g_clear_pointer(&simulated->lease, node_lease_free);
        stop_awaiting(simulated);
        return;
    }
    agent_set_paused(simulated->agent, false);
    if (!simulated->lease)
        start_heartbeat(simulated);
    if (may_write)
        write_node(simulated, &arena, node);
}
