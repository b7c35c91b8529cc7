/* Pods, the nodes that run them, and events. */
#include "api/container.h"
#include "server/tables/column.h"

static bool is_of_sidecar(const Cell *cell, const Value *status)
{
    return container_is_sidecar(
        value_find(value_at(cell->object, "spec.initContainers"), "name", value_text_at(status, "name")));
}

static bool is_true(const Value *map, const char *key)
{
    return value_bool(value_get(map, key), false);
}

static bool has_exited_well(const Value *status)
{
    const Value *end = value_at(status, "state.terminated");
    return end && value_int(value_get(end, "exitCode"), 0) == 0;
}

static Value *init_statuses(const Cell *cell)
{
    return value_at(cell->object, "status.initContainerStatuses");
}

/* The init container that the pod waits for, or NULL. */
static const Value *awaited(const Cell *cell)
{
    VALUE_EACH (status, init_statuses(cell)) {
        if (!has_exited_well(status) && !(is_true(status, "started") && is_of_sidecar(cell, status)))
            return status;
    }
    return NULL;
}

/* A sidecar that fails later does not take the pod back to its start. */
static bool is_initializing(const Cell *cell)
{
    return awaited(cell) && !cell_condition_holds(cell, "Initialized");
}

static Value *main_statuses(const Cell *cell)
{
    return is_initializing(cell) ? NULL : value_at(cell->object, "status.containerStatuses");
}

static bool is_serving(const Value *status)
{
    return is_true(status, "ready") && value_at(status, "state.running");
}

static Value *shows_ready(const Cell *cell)
{
    size_t ready = 0, total = value_count(value_at(cell->object, "spec.containers"));
    VALUE_EACH (container, value_at(cell->object, "spec.initContainers"))
        total += container_is_sidecar(container);
    const Value *end = awaited(cell);
    for (const Value *status = value_first(init_statuses(cell)); status != end; status = status->next)
        ready += !has_exited_well(status) && is_true(status, "ready");
    VALUE_EACH (status, main_statuses(cell))
        ready += is_serving(status);
    return cell_printf(cell, "%zu/%zu", ready, total);
}

/* Why a container does not run, or "". */
static const char *trouble_of(const Cell *cell, const Value *status)
{
    const Value *end = value_at(status, "state.terminated");
    if (!end)
        return value_text_at(status, "state.waiting.reason");
    if (*value_text_at(end, "reason"))
        return value_text_at(end, "reason");
    int signal = (int)value_int(value_get(end, "signal"), 0), code = (int)value_int(value_get(end, "exitCode"), 0);
    return arena_printf(cell->arena, "%s:%d", signal ? "Signal" : "ExitCode", signal ? signal : code);
}

static const char *init_status(const Cell *cell, const Value *blocker)
{
    const char *trouble = trouble_of(cell, blocker);
    if (*trouble && !g_str_equal(trouble, "PodInitializing"))
        return arena_printf(cell->arena, "Init:%s", trouble);
    size_t done = 0;
    for (const Value *status = value_first(init_statuses(cell)); status != blocker; status = status->next)
        done++;
    return arena_printf(cell->arena, "Init:%zu/%zu", done, value_count(value_at(cell->object, "spec.initContainers")));
}

/* The first container's trouble stands for the pod, but one that has finished does not hide those that have not. */
static const char *main_status(const Cell *cell)
{
    const char *first = "";
    bool any_serves = false;
    VALUE_EACH (status, main_statuses(cell)) {
        first = *first ? first : trouble_of(cell, status);
        any_serves |= is_serving(status);
    }
    if (!any_serves || !g_str_equal(first, "Completed"))
        return first;
    return cell_condition_holds(cell, "Ready") ? "Running" : "NotReady";
}

static Value *shows_status(const Cell *cell)
{
    const char *phase = cell_text_at(cell, "status.phase"), *reason = cell_text_at(cell, "status.reason");
    if (cell_is_terminating(cell) && g_str_equal(reason, "NodeLost"))
        return cell_text(cell, "Unknown");
    if (cell_is_terminating(cell) && !g_str_equal(phase, "Succeeded") && !g_str_equal(phase, "Failed"))
        return cell_text(cell, "Terminating");
    const char *of_containers = main_status(cell);
    if (*of_containers)
        return cell_text(cell, of_containers);
    const Value *blocker = awaited(cell);
    if (blocker)
        return cell_text(cell, init_status(cell, blocker));
    if (value_text_is(value_get(cell_condition(cell, "PodScheduled"), "reason"), "SchedulingGated"))
        return cell_text(cell, "SchedulingGated");
    return cell_text(cell, *reason ? reason : phase);
}

typedef struct {
    int64_t count;
    Instant last;
} Restarts;

static void count_restarts(Restarts *restarts, const Value *status)
{
    Instant ended = value_instant(value_at(status, "lastState.terminated.finishedAt"));
    restarts->count += value_int(value_get(status, "restartCount"), 0);
    restarts->last = MAX(restarts->last, ended);
}

/* Those of plain init containers count only while the pod waits for them. */
static Value *shows_restarts(const Cell *cell)
{
    Restarts restarts = {0};
    const Value *blocker = awaited(cell), *end = blocker ? blocker->next : NULL;
    bool counts_all = is_initializing(cell);
    for (const Value *status = value_first(init_statuses(cell)); status != end; status = status->next) {
        if (counts_all || is_of_sidecar(cell, status))
            count_restarts(&restarts, status);
    }
    VALUE_EACH (status, main_statuses(cell))
        count_restarts(&restarts, status);
    if (!restarts.count || restarts.last == INSTANT_UNSET)
        return cell_printf(cell, "%" G_GINT64_FORMAT, restarts.count);
    return cell_printf(cell, "%" G_GINT64_FORMAT " (%s ago)", restarts.count,
                       cell_duration(cell->arena, cell->now - restarts.last));
}

static Value *shows_pod_ip(const Cell *cell)
{
    return cell_text(cell,
                     value_text(value_is(cell->value, VALUE_LIST) ? value_get(cell->value->first, "ip") : cell->value));
}

static Value *shows_gates(const Cell *cell)
{
    size_t open = 0;
    VALUE_EACH (gate, cell->value)
        open += cell_condition_holds(cell, value_text_at(gate, "conditionType"));
    return cell->value ? cell_printf(cell, "%zu/%zu", open, value_count(cell->value)) : NULL;
}

static Value *shows_node_status(const Cell *cell)
{
    const char *health = !cell_condition(cell, "Ready")        ? "Unknown"
                         : cell_condition_holds(cell, "Ready") ? "Ready"
                                                               : "NotReady";
    return cell_printf(cell, "%s%s", health, value_bool(cell->value, false) ? ",SchedulingDisabled" : "");
}

static Value *shows_roles(const Cell *cell)
{
    static const char prefix[] = "node-role.kubernetes.io/";
    Words roles = {0};
    VALUE_EACH (label, cell->value) {
        const char *role = g_str_has_prefix(label->key, prefix)            ? label->key + strlen(prefix)
                           : g_str_equal(label->key, "kubernetes.io/role") ? value_text(label)
                                                                           : "";
        if (*role)
            span_append(cell->arena, roles, role);
    }
    words_sort_unique(&roles);
    return words_join(cell, roles, ",");
}

static Value *shows_internal_ip(const Cell *cell)
{
    return value_get(value_find(cell->value, "type", "InternalIP"), "address");
}

static Value *shows_external_ip(const Cell *cell)
{
    return value_get(value_find(cell->value, "type", "ExternalIP"), "address");
}

static Value *shows_subject(const Cell *cell)
{
    g_autofree char *kind = g_ascii_strdown(value_text_at(cell->value, "kind"), -1);
    const char *name = value_text_at(cell->value, "name");
    return cell_printf(cell, "%s%s%s", kind, *name ? "/" : "", name);
}

static const char *either(const Cell *cell, const char *text, const char *path)
{
    return *text ? text : cell_text_at(cell, path);
}

static Value *shows_source(const Cell *cell)
{
    const char *component = either(cell, value_text_at(cell->value, "component"), "reportingComponent");
    const char *host = either(cell, value_text_at(cell->value, "host"), "reportingInstance");
    return cell_printf(cell, "%s%s%s", either(cell, component, "reportingController"), *host ? ", " : "", host);
}

static Value *shows_message(const Cell *cell)
{
    return cell_text(cell, g_strstrip(arena_strdup(cell->arena, value_text(cell->value))));
}

static Value *shows_occurrences(const Cell *cell)
{
    return value_new_int(cell->arena, value_int(cell->value, 1));
}

/* An event has two forms, whose fields have different names. */
#define FIRST_SEEN "firstTimestamp|deprecatedFirstTimestamp|eventTime"
#define LAST_SEEN "series.lastObservedTime|lastTimestamp|deprecatedLastTimestamp|" FIRST_SEEN

static const Column pod[] = {
    NAME_COLUMN,
    {"Ready", "", shows_ready, "", "Ready containers, of all that keep running."},
    {"Status", "", shows_status, "", "The phase, or what holds the pod back."},
    {"Restarts", "", shows_restarts, "", "How often its containers restarted, and when one last did."},
    AGE_COLUMN,
    {"IP", "status.podIPs|status.podIP", shows_pod_ip, NONE, "The pod's first address.", WIDE},
    {"Node", "spec.nodeName", NULL, NONE, "The node that it is bound to.", WIDE},
    {"Nominated Node", "status.nominatedNodeName", NULL, NONE, "Where preemption is making room for it.", WIDE},
    {"Readiness Gates", "spec.readinessGates", shows_gates, NONE, "Gates that are open, of all.", WIDE},
    {0},
};

static const Column node[] = {
    NAME_COLUMN,
    {"Status", "spec.unschedulable", shows_node_status, "", "Whether it is ready, and whether it is cordoned."},
    {"Roles", "metadata.labels", shows_roles, NONE, "From its role labels."},
    AGE_COLUMN,
    {"Version", "status.nodeInfo.kubeletVersion", NULL, "", "Of the node's agent."},
    {"Internal-IP", "status.addresses", shows_internal_ip, NONE, "Its address within the cluster.", WIDE},
    {"External-IP", "status.addresses", shows_external_ip, NONE, "Its address from outside.", WIDE},
    {"OS-Image", "status.nodeInfo.osImage", NULL, UNKNOWN, "Its operating system.", WIDE},
    {"Kernel-Version", "status.nodeInfo.kernelVersion", NULL, UNKNOWN, "Its kernel.", WIDE},
    {"Container-Runtime", "status.nodeInfo.containerRuntimeVersion", NULL, UNKNOWN, "What runs its containers.", WIDE},
    {0},
};

static const Column event[] = {
    {"Last Seen", LAST_SEEN, shows_age, UNKNOWN, "How long ago it last happened."},
    {"Type", "type", NULL, "", "Normal or Warning."},
    {"Reason", "reason", NULL, "", "What happened, in a word."},
    {"Object", "involvedObject|regarding", shows_subject, "", "What it happened to."},
    {"Subobject", "involvedObject.fieldPath|regarding.fieldPath", NULL, "", "Which part of that.", WIDE},
    {"Source", "source|deprecatedSource", shows_source, "", "Who reported it.", WIDE},
    {"Message", "message|note", shows_message, "", "What happened, in full."},
    {"First Seen", FIRST_SEEN, shows_age, UNKNOWN, "How long ago it first happened.", WIDE},
    {"Count", "series.count|count|deprecatedCount", shows_occurrences, "", "How often it happened.", WIDE},
    {"Name", "metadata.name", NULL, "", "The event's own name.", .format = "name", WIDE},
    {0},
};

const Layout pod_layouts[] = {{"Pod", pod}, {"Node", node}, {"Event", event}, {0}};
