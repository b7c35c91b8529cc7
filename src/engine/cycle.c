#include "engine/cycle.h"

#include "engine/dossier.h"

static const Plugin idle;

const Plugin *const engine_plugins[PLUGIN_COUNT] = {
    [PLUGIN_SCHEDULING_GATES] = &idle,
    [PLUGIN_PRIORITY_SORT] = &idle,
    [PLUGIN_NODE_UNSCHEDULABLE] = &node_unschedulable_plugin,
    [PLUGIN_NODE_NAME] = &node_name_plugin,
    [PLUGIN_TAINT_TOLERATION] = &taint_toleration_plugin,
    [PLUGIN_NODE_AFFINITY] = &node_affinity_plugin,
    [PLUGIN_NODE_PORTS] = &node_ports_plugin,
    [PLUGIN_NODE_RESOURCES_FIT] = &node_resources_fit_plugin,
    [PLUGIN_VOLUME_RESTRICTIONS] = &volume_restrictions_plugin,
    [PLUGIN_NODE_VOLUME_LIMITS] = &node_volume_limits_plugin,
    [PLUGIN_VOLUME_BINDING] = &volume_binding_plugin,
    [PLUGIN_VOLUME_ZONE] = &volume_zone_plugin,
    [PLUGIN_POD_TOPOLOGY_SPREAD] = &pod_topology_spread_plugin,
    [PLUGIN_INTER_POD_AFFINITY] = &inter_pod_affinity_plugin,
    [PLUGIN_DYNAMIC_RESOURCES] = &idle,
    [PLUGIN_DEFAULT_PREEMPTION] = &idle,
    [PLUGIN_BALANCED_ALLOCATION] = &balanced_allocation_plugin,
    [PLUGIN_IMAGE_LOCALITY] = &image_locality_plugin,
    [PLUGIN_DEFAULT_BINDER] = &idle,
};

void cycle_begin(Cycle *cycle, Cluster *cluster, const Profile *profile, const Pod *pod, Arena *arena)
{
    *cycle = (Cycle){
        .cluster = cluster,
        .profile = profile,
        .pod = pod,
        .spec = pod->spec,
        .shape = shape_get(cluster, pod, arena),
        .arena = arena,
    };
    dossier_open(cycle);
    SPAN_EACH (study, cycle->dossier->filters) {
        const Plugin *plugin = plugin_of(study->id);
        cycle->states[study->id] = plugin->prepare_filter ? plugin->prepare_filter(cycle, study->notes) : study->notes;
    }
    SPAN_EACH (id, cycle->dossier->filtering) {
        if (cycle->states[*id]) {
            cycle->filters[cycle->n_filters++] = *id;
            cycle->widest_basis = MAX(cycle->widest_basis, plugin_of(*id)->basis);
        }
    }
}

const void *cycle_refuse(Cycle *cycle, PluginId plugin, const char *message, const char *advice)
{
    if (!cycle->refusal.reason)
        cycle->refusal =
            (Objection){.plugin = plugin, .reason = message, .rule = advice ? advice : message, .fact = ""};
    return NULL;
}

void cycle_object(Cycle *cycle, Finding finding)
{
    if (cycle->findings.n == cycle->findings_capacity) {
        cycle->findings_capacity = MAX(8, 2 * cycle->findings.n);
        Finding *larger = arena_new(cycle->arena, Finding, cycle->findings_capacity);
        if (cycle->findings.n)
            memcpy(larger, cycle->findings.items, cycle->findings.n * sizeof *larger);
        cycle->findings.items = larger;
    }
    *span_next(cycle->findings) = finding;
}

bool cycle_filters_by(const Cycle *cycle, PluginId plugin)
{
    for (size_t i = 0; i < cycle->n_filters; i++) {
        if (cycle->filters[i] == plugin)
            return true;
    }
    return false;
}

bool cycle_may_tell_of(const Cycle *cycle, const Pod *other)
{
    return !cycle->is_discreet || (other && other->meta.namespace == cycle->pod->meta.namespace);
}

const char *cycle_name_pod(Cycle *cycle, const Pod *other)
{
    return cycle_may_tell_of(cycle, other) ? object_key(cycle->arena, &other->meta) : "a pod of another namespace";
}

const char *cycle_keep_text(Cycle *cycle, GString *text)
{
    g_autofree char *chars = g_string_free(text, false);
    return arena_strdup(cycle->arena, chars);
}

const char *finding_text(const Finding *finding, Arena *arena)
{
    return finding->subject ? arena_printf(arena, "%s%s", finding->reason->text, finding->subject)
                            : finding->reason->text;
}

Site site_open(Arena *arena, const Host *host, size_t more_changes)
{
    Site site = {.host = host};
    span_reserve(arena, site.residents, host->residents.n + host->nominees.n);
    span_reserve(arena, site.changes, more_changes + host->nominees.n);
    SPAN_EACH (resident, host->residents)
        *span_next(site.residents) = *resident;
    return site;
}

void site_add(Site *site, const Resident *resident)
{
    *span_next(site->residents) = (Resident *)resident;
    *span_next(site->changes) = (Change){resident, 1};
}

void site_take_back(Site *site)
{
    site->residents.n--;
    site->changes.n--;
}

size_t site_add_nominees(Site *site, const Cycle *cycle)
{
    size_t added = 0;
    SPAN_EACH (nominee, site->host->nominees) {
        const Pod *pod = (*nominee)->pod;
        bool is_self = pod->meta.name == cycle->pod->meta.name && pod->meta.namespace == cycle->pod->meta.namespace;
        if (!is_self && pod->spec->priority >= cycle->spec->priority) {
            site_add(site, *nominee);
            added++;
        }
    }
    return added;
}

bool cycle_passes(Cycle *cycle, PluginId plugin, const Site *site)
{
    cycle->findings.n = 0;
    cycle->finder = plugin;
    plugin_of(plugin)->filter(cycle, cycle->states[plugin], site);
    return cycle->findings.n == 0;
}

static Verdict first_failure(Cycle *cycle, const Site *site)
{
    for (size_t i = 0; i < cycle->n_filters; i++) {
        if (cycle_passes(cycle, cycle->filters[i], site))
            continue;
        if (!plugin_of(cycle->filters[i])->reports_every_finding)
            cycle->findings.n = 1;
        SPAN_EACH (finding, cycle->findings) {
            if (!finding->reason->preemption_helps)
                return VERDICT_HOPELESS;
        }
        return VERDICT_BLOCKED;
    }
    return VERDICT_FITS;
}

/* The pod must fit if the nominees come, and also if they never do: it may have affinity to one of them. */
Verdict cycle_judge(Cycle *cycle, Site *site)
{
    size_t added = site_add_nominees(site, cycle);
    Verdict verdict = first_failure(cycle, site);
    for (size_t i = 0; i < added; i++)
        site_take_back(site);
    return added && verdict == VERDICT_FITS ? first_failure(cycle, site) : verdict;
}

Verdict cycle_judge_host(Cycle *cycle, const Host *host)
{
    static const Reason not_named = {.text = "node(s) didn't satisfy plugin(s) [NodeAffinity]"};
    if (cycle->named_nodes.words && !bitset_has(cycle->named_nodes, host->slot)) {
        cycle->findings.n = 0;
        cycle->finder = PLUGIN_NODE_AFFINITY;
        cycle_object(cycle, (Finding){.reason = &not_named});
        return VERDICT_HOPELESS;
    }
    Site site = host->nominees.n ? site_open(cycle->arena, host, 0) : site_of(host);
    return cycle_judge(cycle, &site);
}
