#include "agent/setup/allowance.h"

#include "agent/setup/messages.h"
#include "api/container.h"
#include "api/pod.h"
#include "api/policy.h"
#include "api/resources.h"

enum { LEAST_SHARES = 2, MOST_SHARES = 262144, LEAST_QUOTA = 1000 };
enum { OOM_SPARED = -997, OOM_FIRST = 1000 };

int64_t allowance_shares(int64_t millicores)
{
    return CLAMP(MIN(millicores, INT32_MAX) * 1024 / 1000, LEAST_SHARES, MOST_SHARES);
}

static int64_t quota_of(int64_t millicores)
{
    return millicores ? MAX(MIN(millicores, INT32_MAX) * CPU_PERIOD / 1000, LEAST_QUOTA) : 0;
}

static int64_t units_at(const Value *owner, const char *path)
{
    return quantity_units(quantity_of(value_at(owner, path)));
}

static int64_t millis_at(const Value *owner, const char *path)
{
    return quantity_millis(quantity_of(value_at(owner, path)));
}

/* A pod has a limit only if it sets one for itself, or each of its containers does. */
static int64_t limit_of_pod(const Subject *pod, const char *resource)
{
    const char *path = arena_printf(pod->arena, "resources.limits.%s", resource);
    SPAN_EACH (container, pod->containers) {
        if (!millis_at(*container, path) && !millis_at(pod->spec, path))
            return 0;
    }
    return amounts_get(resources_of_pod(pod->arena, pod->spec, "limits", NULL), resource);
}

int64_t allowance_requested_cpu(const Subject *pod)
{
    return amounts_get(resources_of_pod(pod->arena, pod->spec, "requests", NULL), "cpu");
}

Allowance allowance_of_pod(const Subject *pod)
{
    return (Allowance){
        .cpu_shares = allowance_shares(allowance_requested_cpu(pod)),
        .cpu_quota = quota_of(limit_of_pod(pod, "cpu")),
        .memory = limit_of_pod(pod, "memory"),
        .pids = MAX(pod->site->options.pod_max_pids, 0),
    };
}

int64_t allowance_of_tmpfs(const Subject *pod, const Value *size_limit)
{
    int64_t size = units_at(pod->site->allocatable, "memory");
    const int64_t bounds[] = {limit_of_pod(pod, "memory"), quantity_units(quantity_of(size_limit))};
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        if (bounds[i] > 0 && (bounds[i] < size || !size))
            size = bounds[i];
    }
    return size;
}

/* The more of the node's memory a container has asked for, the later it is killed. */
static int64_t score_of_request(const Subject *pod, const Value *container)
{
    Nanos request = units_at(container, "resources.requests.memory");
    int64_t whole = units_at(pod->spec, "resources.requests.memory");
    if (whole) { /* What the pod asks for beyond its containers is shared out among them. */
        Totals totals = resources_of_containers(pod->arena, pod->spec, "requests", NULL);
        SPAN_EACH (total, totals)
            whole -= g_str_equal(total->name, "memory") ? quantity_units(total->quantity) : 0;
        request += whole / (int64_t)pod->containers.n;
    }
    return OOM_FIRST - (int64_t)MIN(1000 * request / MAX(units_at(pod->site->capacity, "memory"), 1), 1000);
}

static int64_t oom_score(const Subject *pod, const Value *container)
{
    const char *class = resources_qos_class(pod->spec);
    if (g_str_equal(class, "Guaranteed") ||
        (value_text_is(value_get(pod->spec, "priorityClassName"), PRIORITY_NODE_CRITICAL) &&
         value_int(value_get(pod->spec, "priority"), 0) >= PRIORITY_LEAST_CRITICAL))
        return OOM_SPARED;
    if (g_str_equal(class, "BestEffort"))
        return OOM_FIRST;
    int64_t score = score_of_request(pod, container);
    if (container_is_sidecar(container)) { /* A sidecar does not go first. */
        int64_t highest = 0;
        VALUE_EACH (other, value_get(pod->spec, "containers"))
            highest = MAX(highest, score_of_request(pod, other));
        score = MIN(score, highest);
    }
    return CLAMP(score, OOM_FIRST + OOM_SPARED, OOM_FIRST - 1);
}

static Runtime__V1__LinuxContainerResources *message_of(Arena *arena, Allowance allowance)
{
    Runtime__V1__LinuxContainerResources *resources =
        new_message(arena, Runtime__V1__LinuxContainerResources, linux_container_resources);
    resources->cpu_period = CPU_PERIOD;
    resources->cpu_shares = allowance.cpu_shares;
    resources->cpu_quota = allowance.cpu_quota;
    resources->memory_limit_in_bytes = allowance.memory;
    return resources;
}

Runtime__V1__LinuxContainerResources *allowance_of_sandbox(const Subject *pod)
{
    return message_of(pod->arena, allowance_of_pod(pod));
}

/* A container gets no huge pages but those that it asks for. */
static void limit_huge_pages(const Subject *pod, const Value *container,
                             Runtime__V1__LinuxContainerResources *resources)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    VALUE_EACH (offer, pod->site->capacity) {
        Quantity page;
        if (!resource_is_huge_pages(offer->key) || !quantity_parse(offer->key + strlen("hugepages-"), &page))
            continue;
        int64_t size = quantity_units(page);
        size_t unit = 0;
        for (; size >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
            size /= 1024;
        const Value *own = value_get(value_at(container, "resources.limits"), offer->key);
        Runtime__V1__HugepageLimit *limit = new_message(pod->arena, Runtime__V1__HugepageLimit, hugepage_limit);
        limit->page_size = arena_printf(pod->arena, "%d%s", (int)size, units[unit]);
        limit->limit = (uint64_t)quantity_units(quantity_of(own));
        message_append(pod->arena, resources, hugepage_limits, limit);
    }
}

Runtime__V1__LinuxContainerResources *allowance_of_container(const Subject *pod, const Value *container)
{
    int64_t cpu = millis_at(container, "resources.limits.cpu"), memory = units_at(container, "resources.limits.memory");
    cpu = cpu ? cpu : millis_at(pod->spec, "resources.limits.cpu");
    memory = memory ? memory : units_at(pod->spec, "resources.limits.memory");
    const Value *request = value_at(container, "resources.requests.cpu");
    int64_t shares = allowance_shares(request ? quantity_millis(quantity_of(request)) : cpu);

    Runtime__V1__LinuxContainerResources *resources =
        message_of(pod->arena, (Allowance){shares, quota_of(cpu), memory});
    resources->oom_score_adj = oom_score(pod, container);
    limit_huge_pages(pod, container, resources);
    if (pod->site->has_unified_cgroups)
        message_put(pod->arena, resources, unified, "memory.oom.group", "1");
    if (pod->site->has_swap_control && pod->site->has_unified_cgroups)
        message_put(pod->arena, resources, unified, "memory.swap.max", "0");
    else if (pod->site->has_swap_control)
        resources->memory_swap_limit_in_bytes = memory; /* It counts memory and swap together. */
    return resources;
}
