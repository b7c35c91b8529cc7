/* The input as the search for mistakes reads it: each pod template once, and the nodes by label and taint.
 * It borrows from the catalog, so it is of use only until the world changes. */
#pragma once
#include "plan/audit/ledger.h"

/* The template of a workload or a CronJob, or a pod that no template of the input stands for. */
typedef struct {
    const char *subject;
    const PodSpec *spec;
    const Value *document; /* The whole spec, or NULL for a pod whose probes are of no note. */
    const char *node_name;
    bool belongs_to_node; /* It is a DaemonSet's, or static. */
} Template;

/* How the nodes use one key, as a label or as a taint. */
typedef struct {
    Symbol key;
    Symbols values;           /* Each once. */
    SPAN(const Node *) nodes; /* By name. */
} KeyUse;

typedef struct {
    SPAN(KeyUse *) uses;
    GHashTable *by_key;
} KeyUses;

typedef struct {
    const Catalog *catalog;
    Ledger *ledger;
    Objects nodes; /* By name. */
    SPAN(Template) templates;
    KeyUses labels, taints;
    Arena arena;
} Survey;

/* Also gives the ledger every ignore annotation. */
Survey *survey_new(const Catalog *catalog, const PodManifests *manifests, Ledger *ledger);
void survey_free(Survey *survey);

/* NULL when no node has the key. */
static inline const KeyUse *key_uses_find(const KeyUses *uses, Symbol key)
{
    return g_hash_table_lookup(uses->by_key, key);
}

/* The subject that a pod's findings go to: its topmost controller, or the pod itself. */
const char *survey_subject_of(Arena *arena, const Catalog *catalog, const Pod *pod);

/* Whether the pod is meant to live and die with its node. */
bool survey_belongs_to_node(const Pod *pod);

/* In the order of namespace and name. */
Objects survey_by_name(const Catalog *catalog, Kind kind, Arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)
