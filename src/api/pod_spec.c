#include "api/pod_spec.h"

#include "api/container.h"
#include "api/pod_essence.h"
#include "api/storage.h"
#include "base/table.h"

static Table interned;

static Symbols read_symbols(Arena *arena, const Value *list)
{
    Symbols symbols = {0};
    VALUE_EACH (item, list)
        span_append(arena, symbols, symbol_in(arena, value_text(item)));
    return symbols;
}

static PodTerm read_pod_term(Arena *arena, const Value *term, const Value *weight)
{
    return (PodTerm){
        .selector = selector_read(arena, value_get(term, "labelSelector")),
        .namespaces = read_symbols(arena, value_get(term, "namespaces")),
        .namespace_selector = selector_read(arena, value_get(term, "namespaceSelector")),
        .topology_key = symbol_in(arena, value_text_at(term, "topologyKey")),
        .weight = (int32_t)value_int(weight, 0),
    };
}

static PodAffinity read_pod_affinity(Arena *arena, const Value *rules)
{
    PodAffinity affinity = {0};
    VALUE_EACH (term, value_get(rules, "requiredDuringSchedulingIgnoredDuringExecution"))
        span_append(arena, affinity.required, read_pod_term(arena, term, NULL));
    VALUE_EACH (item, value_get(rules, "preferredDuringSchedulingIgnoredDuringExecution"))
        span_append(arena, affinity.preferred,
                    read_pod_term(arena, value_get(item, "podAffinityTerm"), value_get(item, "weight")));
    return affinity;
}

SpreadConstraints spread_constraints_read(Arena *arena, const Value *list)
{
    SpreadConstraints constraints;
    span_reserve(arena, constraints, value_count(list));
    VALUE_EACH (item, list) {
        *span_next(constraints) = (SpreadConstraint){
            .topology_key = symbol_in(arena, value_text_at(item, "topologyKey")),
            .selector = selector_read(arena, value_get(item, "labelSelector")),
            .match_label_keys = read_symbols(arena, value_get(item, "matchLabelKeys")),
            .max_skew = (int32_t)value_int(value_get(item, "maxSkew"), 1),
            .min_domains = (int32_t)value_int(value_get(item, "minDomains"), 1),
            .is_hard = value_text_is(value_get(item, "whenUnsatisfiable"), "DoNotSchedule"),
            .honors_node_affinity = !value_text_is(value_get(item, "nodeAffinityPolicy"), "Ignore"),
            .honors_taints = value_text_is(value_get(item, "nodeTaintsPolicy"), "Honor"),
        };
    }
    return constraints;
}

static void read_host_ports(PodSpec *spec, const Value *container)
{
    VALUE_EACH (item, value_get(container, "ports")) {
        const char *ip = value_text_at(item, "hostIP"), *protocol = value_text_at(item, "protocol");
        HostPort port = {
            .ip = symbol_in(&spec->arena, g_str_equal(ip, "0.0.0.0") ? "" : ip),
            .protocol = symbol_in(&spec->arena, *protocol ? protocol : "TCP"),
            .port = (int32_t)value_int(value_get(item, "hostPort"), 0),
        };
        span_append(&spec->arena, spec->host_ports, port);
    }
}

static void read_containers(PodSpec *spec, const Value *containers, bool are_init)
{
    VALUE_EACH (container, containers) {
        const char *image = value_text_at(container, "image"), *slash = strrchr(image, '/');
        if (!strchr(slash ? slash : image, ':'))
            image = arena_printf(&spec->arena, "%s:latest", image);
        span_append(&spec->arena, spec->images, symbol_in(&spec->arena, image));
        if (!are_init || container_is_sidecar(container))
            read_host_ports(spec, container);
    }
}

static void read_inline_disk(PodSpec *spec, const Value *volume)
{
    Arena *arena = &spec->arena;
    const Value *source;
    const char *id;
    InlineDisk disk = {.type = DISK_OTHER, .driver = symbol_in(arena, storage_migrated_driver(volume, &id))};
    if ((source = value_get(volume, "gcePersistentDisk"))) {
        disk.type = DISK_GCE;
    } else if ((source = value_get(volume, "awsElasticBlockStore"))) {
        disk.type = DISK_AWS;
    } else if ((source = value_get(volume, "iscsi"))) {
        disk.type = DISK_ISCSI;
        id = value_text_at(source, "iqn");
    } else if ((source = value_get(volume, "rbd"))) {
        disk.type = DISK_RBD;
        id = arena_printf(arena, "%s/%s", value_text_at(source, "pool"), value_text_at(source, "image"));
        disk.monitors = read_symbols(arena, value_get(source, "monitors"));
    } else if (!*disk.driver) {
        return;
    }
    disk.id = symbol_in(arena, id);
    disk.read_only = value_bool(value_get(source, "readOnly"), false);
    span_append(arena, spec->disks, disk);
}

static void read_volume(PodSpec *spec, const Value *volume)
{
    Arena *arena = &spec->arena;
    bool is_ephemeral = value_get(volume, "ephemeral");
    if (is_ephemeral || value_get(volume, "persistentVolumeClaim")) {
        const char *name = value_text_at(volume, is_ephemeral ? "name" : "persistentVolumeClaim.claimName");
        span_append(arena, spec->claims, (ClaimUse){symbol_in(arena, name), is_ephemeral});
    } else if (value_get(volume, "emptyDir")) {
        spec->has_empty_dir = true;
    } else {
        read_inline_disk(spec, volume);
    }
}

static bool requests_name(Amounts requests, const char *name)
{
    SPAN_EACH (amount, requests) {
        if (g_str_equal(amount->name, name))
            return true;
    }
    return false;
}

static bool states_cpu_and_memory(const Value *containers)
{
    VALUE_EACH (container, containers) {
        const Value *requests = value_get(value_get(container, "resources"), "requests");
        if (!value_get(requests, "cpu") || !value_get(requests, "memory"))
            return false;
    }
    return true;
}

/* Upstream's score for the pod being placed overlooks spec.resources. */
static Amounts padded_requests(const PodSpec *spec, const Value *document, Arena *scratch)
{
    if (!value_get(document, "resources") && states_cpu_and_memory(value_get(document, "containers")) &&
        states_cpu_and_memory(value_get(document, "initContainers")))
        return spec->requests;
    Value *a_little = value_new(scratch, VALUE_MAP);
    value_set_text(scratch, a_little, "cpu", "100m");
    value_set_text(scratch, a_little, "memory", "200Mi");
    Value *containers_alone = value_new(scratch, VALUE_MAP);
    VALUE_EACH (member, document) {
        if (!g_str_equal(member->key, "resources"))
            value_add(containers_alone, member->key, value_alias(scratch, member));
    }
    return resources_of_pod(scratch, containers_alone, "requests", a_little);
}

static void read_resources(PodSpec *spec, const Value *document, Arena *scratch)
{
    spec->requests = resources_of_pod(&spec->arena, document, "requests", NULL);
    spec->limits = resources_of_pod(&spec->arena, document, "limits", NULL);
    Amounts padded = padded_requests(spec, document, scratch);
    spec->scored_when_placing = (CpuAndMemory){amounts_get(padded, "cpu"), amounts_get(padded, "memory")};

    /* On a node, a pod with requests of its own is padded only for a resource that it asks for nowhere. */
    spec->scored_when_running = spec->scored_when_placing;
    if (!value_first(value_get(value_get(document, "resources"), "requests")))
        return;
    if (requests_name(spec->requests, "cpu"))
        spec->scored_when_running.cpu = amounts_get(spec->requests, "cpu");
    if (requests_name(spec->requests, "memory"))
        spec->scored_when_running.memory = amounts_get(spec->requests, "memory");
}

static void read_spec(PodSpec *spec, const Value *document, Arena *scratch)
{
    Arena *arena = &spec->arena;
    const char *scheduler_name = value_text_at(document, "schedulerName");
    spec->scheduler_name = symbol_in(arena, *scheduler_name ? scheduler_name : "default-scheduler");
    spec->priority_class = symbol_in(arena, value_text_at(document, "priorityClassName"));
    spec->os = symbol_in(arena, value_text_at(value_get(document, "os"), "name"));
    spec->priority = (int32_t)value_int(value_get(document, "priority"), 0);
    spec->never_preempts = value_text_is(value_get(document, "preemptionPolicy"), "Never");
    spec->has_resource_claims = value_first(value_get(document, "resourceClaims"));
    spec->grace_seconds = value_int(value_get(document, "terminationGracePeriodSeconds"), 30);
    spec->deadline_seconds = value_int(value_get(document, "activeDeadlineSeconds"), 0);
    VALUE_EACH (gate, value_get(document, "schedulingGates"))
        span_append(arena, spec->gates, symbol_in(arena, value_text_at(gate, "name")));

    const Value *affinity = value_get(document, "affinity");
    spec->tolerations = tolerations_read(arena, value_get(document, "tolerations"));
    spec->node_selector = selector_read_map(arena, value_get(document, "nodeSelector"));
    spec->node_selector.absent = false;
    spec->node_affinity = node_affinity_read(arena, value_get(affinity, "nodeAffinity"));
    spec->affinity = read_pod_affinity(arena, value_get(affinity, "podAffinity"));
    spec->anti_affinity = read_pod_affinity(arena, value_get(affinity, "podAntiAffinity"));
    spec->spread = spread_constraints_read(arena, value_get(document, "topologySpreadConstraints"));

    read_resources(spec, document, scratch);
    read_containers(spec, value_get(document, "initContainers"), true);
    read_containers(spec, value_get(document, "containers"), false);
    VALUE_EACH (volume, value_get(document, "volumes"))
        read_volume(spec, volume);
}

static bool has_document(const void *spec, const void *document)
{
    return packed_equal(((const PodSpec *)spec)->document, *(const Packed *)document);
}

/* The view, its document and its lists share a block. The lists grow with the document, so this usually fits. */
static PodSpec *allocate(Packed document)
{
    Arena arena = {0};
    arena_grow(&arena, sizeof(PodSpec) + 4 * document.size);
    PodSpec *view = arena_new(&arena, PodSpec, 1);
    view->document = packed_copy(&arena, document);
    view->arena = arena;
    return view;
}

/* tree is the document's, or NULL. */
static const PodSpec *intern(Packed document, const Value *tree, Arena *scratch)
{
    uint64_t hash = packed_hash(document);
    const PodSpec *known = table_find(&interned, hash, has_document, &document);
    if (known)
        return pod_spec_ref(known);
    PodSpec *view = allocate(document);
    view->hash = hash;
    view->refs = 1;
    read_spec(view, tree ? tree : packed_open(scratch, document), scratch);
    table_add(&interned, hash, view);
    return view;
}

const PodSpec *pod_spec_new(const Value *spec, const Value *status)
{
    uint64_t room[512];
    g_auto(Arena) scratch = {.next = (char *)room, .room = sizeof room};
    const Value *essence = pod_essence(&scratch, spec, status);
    return intern(packed_new(&scratch, essence), essence, &scratch);
}

const PodSpec *pod_spec_of_essence(Packed essence, Arena *scratch)
{
    return intern(essence, NULL, scratch);
}

const PodSpec *pod_spec_in(Arena *arena, const Value *spec)
{
    const PodSpec *view = pod_spec_new(spec, NULL);
    arena_defer(arena, (GDestroyNotify)pod_spec_unref, view);
    return view;
}

const PodSpec *pod_spec_ref(const PodSpec *spec)
{
    ((PodSpec *)spec)->refs++;
    return spec;
}

void pod_spec_unref(const PodSpec *spec)
{
    PodSpec *last = (PodSpec *)spec;
    if (!last || --last->refs > 0)
        return;
    table_remove(&interned, last->hash, last);
    Arena arena = last->arena;
    arena_clear(&arena);
}

bool pod_spec_selects_node(const PodSpec *spec, const Node *node)
{
    return selector_matches(&spec->node_selector, node->meta.labels) &&
           node_selector_matches(&spec->node_affinity.required, node->meta.name, node->meta.labels);
}

const HostPort *pod_spec_wants_port(const PodSpec *spec, const HostPort *held)
{
    SPAN_EACH (wanted, spec->host_ports) {
        bool same_address = !*wanted->ip || !*held->ip || wanted->ip == held->ip;
        if (same_address && wanted->port == held->port && wanted->protocol == held->protocol)
            return wanted;
    }
    return NULL;
}

const HostPort *pod_spec_port_clash(const PodSpec *spec, const PodSpec *other)
{
    const HostPort *wanted = NULL;
    for (size_t i = 0; !wanted && i < other->host_ports.n; i++)
        wanted = pod_spec_wants_port(spec, &other->host_ports.items[i]);
    return wanted;
}
