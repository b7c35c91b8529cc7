#include "engine/dossier.h"

#include "engine/cycle.h"

struct KeptDossier {
    CacheEntry entry;
    Shape *shape;
    uint64_t setting; /* That in which it was studied. */
    Dossier dossier;
    Arena arena;
    void *arena_start[64];
};

static void study_filters(Cycle *cycle)
{
    const Profile *profile = cycle->profile;
    Dossier *dossier = cycle->dossier;
    const PluginIds points[] = {profile->prefilters, profile->filters};
    Study studies[PLUGIN_COUNT];
    PluginSet asked = 0, interested = 0;
    size_t n = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        SPAN_EACH (id, points[i]) {
            const Plugin *plugin = plugin_of(*id);
            if (asked & plugin_bit(*id) || !plugin->filter)
                continue;
            asked |= plugin_bit(*id);
            const void *notes = plugin->study_filter ? plugin->study_filter(cycle) : cycle->spec;
            if (notes) {
                studies[n++] = (Study){.id = *id, .notes = notes};
                interested |= plugin_bit(*id);
            }
        }
    }
    dossier->filters = (Studies){arena_copy(cycle->lasting, studies, n * sizeof *studies), n};
    dossier->filtering.items = arena_take(cycle->lasting, n * sizeof(PluginId));
    SPAN_EACH (id, profile->filters) {
        if (interested & plugin_bit(*id))
            *span_next(dossier->filtering) = *id;
    }
}

static const Formula *find_formula(Cycle *cycle, Studies scores)
{
    Formula *formula = arena_new(cycle->lasting, Formula, 1);
    SPAN_EACH (study, scores) {
        int32_t weight = cycle->profile->weights[study->id];
        if (weight < 0 || !plugin_of(study->id)->add_to_formula(cycle, study->notes, formula, weight))
            return NULL;
    }
    return formula;
}

static void study_scores(Cycle *cycle)
{
    Dossier *dossier = cycle->dossier;
    Study resources[PLUGIN_COUNT], rules[PLUGIN_COUNT];
    size_t n_resources = 0, n_rules = 0;
    int64_t resource_weights = 0;
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        const Plugin *plugin = plugin_of(id);
        int64_t weight = cycle->profile->weights[id];
        if (weight == 0 || !plugin->score)
            continue;
        const void *notes = plugin->study_score ? plugin->study_score(cycle) : cycle->spec;
        if (notes && plugin->basis == BASIS_REQUESTS) {
            resources[n_resources++] = (Study){.id = id, .notes = notes};
            resource_weights += ABS(weight);
        } else if (notes) {
            rules[n_rules++] = (Study){id, plugin->is_uniform && plugin->is_uniform(cycle), notes};
        }
    }
    dossier->resource_scores =
        (Studies){arena_copy(cycle->lasting, resources, n_resources * sizeof(Study)), n_resources};
    dossier->rule_scores = (Studies){arena_copy(cycle->lasting, rules, n_rules * sizeof(Study)), n_rules};
    dossier->resource_weights = resource_weights;
    dossier->formula = find_formula(cycle, dossier->resource_scores);
    dossier->has_scores = true;
}

const Dossier *dossier_with_scores(Cycle *cycle)
{
    if (!cycle->dossier->has_scores)
        study_scores(cycle);
    return cycle->dossier;
}

/* Notes point at tallies and columns without pinning them, so the loss of one is a change too. */
static uint64_t setting_of(const Cluster *cluster)
{
    return cluster->setting_revision + cluster->tallies.n_freed + cluster->columns.n_freed;
}

static void release_kept(void *entry)
{
    KeptDossier *kept = entry;
    arena_clear(&kept->arena);
    kept->shape->dossier = NULL;
    cache_unpin(&kept->shape->cluster->shapes, &kept->shape->entry);
}

static KeptDossier *keep_for(Shape *shape)
{
    Cluster *cluster = shape->cluster;
    KeptDossier *kept = cache_add(&cluster->dossiers, CACHE_KEY((uintptr_t)shape), sizeof *kept);
    kept->shape = shape;
    cache_pin(&cluster->shapes, &shape->entry);
    kept->entry.release = release_kept;
    return kept;
}

void dossier_open(Cycle *cycle)
{
    Shape *shape = cycle->shape;
    /* Of a shape that has had only one pod so far, most often no other comes. */
    if (!shape->dossier && (shape->example != cycle->pod || shape->first_resident))
        shape->dossier = keep_for(shape);
    KeptDossier *kept = shape->dossier;
    cycle->lasting = kept ? &kept->arena : cycle->arena;
    cycle->dossier = kept ? &kept->dossier : arena_take(cycle->arena, sizeof(Dossier));
    if (kept && kept->setting == setting_of(cycle->cluster))
        return;
    if (kept) {
        arena_clear(&kept->arena);
        kept->arena = (Arena){.next = (char *)kept->arena_start, .room = sizeof kept->arena_start};
        kept->setting = setting_of(cycle->cluster);
    }
    *cycle->dossier = (Dossier){0};
    study_filters(cycle);
}
