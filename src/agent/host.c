#include "agent/host.h"

#include "agent/alarm.h"
#include "doc/patch.h"
#include "net/log.h"

/* Between the first beats of two nodes. */
static const Duration lease_spacing = INSTANT_SECOND / 100;

static void on_timer(void *host)
{
    host_tend(host);
}

Host *host_new(Simulation *simulation, const char *name)
{
    Host *host = g_new(Host, 1);
    *host = (Host){simulation, symbol_new(name), .runtime = simulated_runtime(simulation->simulator)};
    host->agent = agent_new(simulation->agency, name, &host->runtime.runtime);
    return host;
}

static void stop_awaiting(Host *host)
{
    if (host->is_awaited && --host->simulation->n_awaited == 0)
        timer_soon(host->simulation->synced);
    host->is_awaited = false;
}

static void set_address(Host *host, Address address)
{
    addresses_claim(host->simulation->addresses, address);
    addresses_release(host->simulation->addresses, host->address);
    host->address = address;
}

static void let_go(Host *host)
{
    if (host->request)
        client_cancel(host->simulation->client, g_steal_pointer(&host->request));
    g_clear_pointer(&host->lease, node_lease_free);
    g_clear_pointer(&host->timer, timer_free);
    object_unref((const Object *)g_steal_pointer(&host->node));
    agent_set_node(host->agent, NULL, NULL);
    set_address(host, 0);
    host->annotations = 0;
    stop_awaiting(host);
}

void host_free(Host *host)
{
    let_go(host);
    agent_free(host->agent);
    object_unref(host->wanted);
    symbol_unref(host->name);
    g_free(host);
}

bool host_is_idle(const Host *host)
{
    return !host->node && !host->wanted && !host->request && !agent_has_pods(host->agent);
}

static void read_script(Host *host, const Value *node)
{
    g_auto(Arena) arena = {0};
    AnnotationReader reader = {&arena};
    host->script = node_script_read(&reader, node);
    uint64_t annotations = annotations_digest(value_at(node, "metadata.annotations"));
    if (annotations == host->annotations)
        return;
    host->annotations = annotations;
    SPAN_EACH (complaint, reader.complaints)
        node_tell(host->simulation->options.recorder, host->name, host->node->meta.uid, true, REASON_BAD_ANNOTATION,
                  *complaint);
    simulator_recheck(host->simulation->simulator);
}

void host_put_node(Host *host, const Value *node)
{
    g_clear_pointer(&host->wanted, object_unref);
    if (!value_text_is(value_get(value_at(node, "metadata.labels"), LABEL_SIMULATED), "true")) {
        let_go(host);
        return;
    }
    object_unref((const Object *)host->node);
    host->node = (const Node *)object_new(KIND_NODE, node);
    host->is_stale = false;
    read_script(host, node);
    if (*node_status_address(node))
        set_address(host, address_parse(node_status_address(node)));
    AddressRange range = address_range_parse(value_text_at(node, "spec.podCIDR"));
    if (range.first != host->runtime.pod_range.first)
        host->runtime.pod_range = range;
    host->runtime.assumes_config = host->script.assumes_config;
    host_tend(host);
}

static void on_answer(void *context, const Answer *answer)
{
    Host *host = context;
    host->request = NULL;
    /* After a conflict the watch brings what to write on, or the node that someone else has created. */
    if (answer_is_ok(answer) || answer->status == 409) {
        host->retry = 0;
        if (host->node)
            host_tend(host);
        return;
    }
    if (!host->retry && bucket_take(&host->simulation->warnings, loop_uptime()) == 0)
        log_warning("cannot write a simulated node; trying again", "node", host->name, "error", answer->message);
    host->is_stale = false;
    alarm_set(&host->timer, client_loop(host->simulation->client), loop_now() + back_off(&host->retry), on_timer, host);
}

static void send_call(Host *host, Call call)
{
    call.resource = kind_resource(KIND_NODE);
    call.manager = "kubelet";
    call.ignores_object = true;
    host->is_stale = true;
    host->request = client_call(host->simulation->client, &call, on_answer, host);
}

static NodeReport make_report(Host *host, Arena *arena, const Value *node, const NodeScript *script)
{
    if (!host->address && !*node_status_address(node))
        host->address = addresses_take(host->simulation->addresses, &host->simulation->range);
    const char *address = host->address ? arena_strdup(arena, ADDRESS_TEXT(host->address)) : NULL;
    return node_status_report(arena, node, script, address, loop_now());
}

/* It is created whole, so it takes one write. */
static void create(Host *host, Arena *arena)
{
    Value *node = object_document(arena, host->wanted), *patch = value_new(arena, VALUE_MAP);
    NodeScript script = node_script_read(&(AnnotationReader){arena}, node);
    Value *labels = node_missing_labels(arena, node), *status = make_report(host, arena, node, &script).status;
    if (labels)
        value_add(value_ensure(arena, patch, "metadata", VALUE_MAP), "labels", labels);
    if (status)
        value_add(patch, "status", status);
    send_call(host, (Call){"POST", .body = patch_merge(arena, node, patch)});
}

/* The version keeps a write from undoing one that it has not seen. */
static void write_node(Host *host, Arena *arena, const Value *node)
{
    Value *body = value_new(arena, VALUE_MAP), *metadata = value_ensure(arena, body, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "resourceVersion", value_text_at(node, "metadata.resourceVersion"));
    Value *labels = node_missing_labels(arena, node);
    if (labels) {
        value_add(metadata, "labels", labels);
        send_call(host, (Call){"PATCH", .name = host->name, .body = body});
        return;
    }
    NodeReport report = make_report(host, arena, node, &host->script);
    if (!report.status) {
        alarm_set(&host->timer, client_loop(host->simulation->client), report.next, on_timer, host);
        stop_awaiting(host);
        return;
    }
    node_tell_changes(host->simulation->options.recorder, host->name, host->node->meta.uid, &report);
    value_add(body, "status", report.status);
    send_call(host, (Call){"PATCH", .name = host->name, .subresource = "status", .body = body});
}

static void start_heartbeat(Host *host)
{
    Simulation *simulation = host->simulation;
    Duration period = simulation->options.heartbeat;
    Duration delay = node_is_lost(host->node) ? 0 : (Duration)simulation->n_leases++ * lease_spacing % period;
    host->lease = node_lease_new(simulation->client, host->node, period, delay, &simulation->warnings);
}

void host_tend(Host *host)
{
    g_auto(Arena) arena = {0};
    if (host->simulation->n_unsynced > 0)
        return;
    bool may_write = !host->request && !host->is_stale;
    if (host->wanted && may_write)
        create(host, &arena);
    if (!host->node)
        return;

    const Value *node = object_document(&arena, &host->node->meta);
    if (!host->script.has_heartbeat)
        agent_set_paused(host->agent, true);
    if (node_status_is_complete(node))
        agent_set_node(host->agent, host->node, node_status_address(node));
    if (!host->script.has_heartbeat) {
        g_clear_pointer(&host->lease, node_lease_free);
        stop_awaiting(host);
        return;
    }
    agent_set_paused(host->agent, false);
    if (!host->lease)
        start_heartbeat(host);
    if (may_write)
        write_node(host, &arena, node);
}
