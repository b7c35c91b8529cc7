/* What a plugin is, and what it has to work with.
 *
 * Each rule is stated twice, on purpose. `filter` and `score` speak of one node and are plain to read: explanations,
 * messages and preemption use them. `narrow` and `score_all` speak of all nodes at once and are fast. The `part_by`
 * functions only say what the rule reads of a node, so that the plain form can be asked once for many. A property test
 * holds all of these to the plain form.
 *
 * A plugin gets ready in two steps. `study_*` reads the pod's shape and the cluster's setting, and nothing that changes
 * as pods come and go. Its notes, in cycle->lasting, serve all replicas. `prepare_*` adds the rest for each pod. */
#pragma once
#include "engine/explain.h"
#include "engine/load_tree.h"
#include "engine/partition.h"
#include "engine/shape.h"

typedef struct Cycle Cycle;
typedef struct Demand Demand;
typedef struct Dossier Dossier;
typedef struct Finding Finding;

typedef struct {
    const Resident *resident;
    int sign;
} Change;

/* A node as a filter sees it: as it is, or with victims taken off and nominated pods put on. */
typedef struct {
    const Host *host;
    Residents residents;
    SPAN(Change) changes; /* How residents differs from host->residents, which the columns and tallies count. */
} Site;

/* Fills in objection's rule and, if there is one, its fact. */
typedef void Describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection);

typedef struct {
    const char *text; /* Exact text of kube-scheduler 1.34.3. */
    bool preemption_helps;
    Describe *describe;
} Reason;

/* One failing rule on one node. It costs no formatting until someone asks. */
struct Finding {
    const Reason *reason;
    const void *culprit; /* For describe. */
    int64_t amount;      /* For describe. */
    Symbol subject;      /* If set, it ends the reason's text. */
};

/* What a plugin's answer for one node depends on, and so how long it can be kept. */
typedef enum {
    BASIS_NODE,     /* The pod's spec and the nodes' own objects. */
    BASIS_REQUESTS, /* The pod's requests and the node's resources. */
    BASIS_HOST,     /* The pod's spec, and the node with its pods. */
    BASIS_CLUSTER,
} Basis;

typedef struct {
    Basis basis;

    /* Returns the notes, or NULL when there is nothing to check. Unset: the notes are the spec. */
    const void *(*study_filter)(Cycle *cycle);
    /* Returns the state for what follows, or NULL when there is nothing to check now. Unset: the state is the notes. */
    const void *(*prepare_filter)(Cycle *cycle, const void *notes);
    /* Calls cycle_object for each rule that fails. */
    void (*filter)(Cycle *cycle, const void *state, const Site *site);
    /* Keeps the nodes that pass. Unset: filter is asked about each. */
    void (*narrow)(Cycle *cycle, const void *state, Bitset nodes);
    bool reports_every_finding; /* In the message. Most report their first. */
    /* Parts nodes that fail by the reasons that the message gives them. With neither, filter is asked about each. */
    void (*part_by_reason)(Cycle *cycle, const void *state, Partition *nodes);
    bool has_one_reason;
    /* For BASIS_CLUSTER: adds at least the nodes where taking off pods of lower priority can change what filter says.
     * With neither, any node may be one. */
    void (*add_swayed)(Cycle *cycle, const void *state, Bitset nodes);
    bool ignores_residents;

    /* As for the filter, with NULL for no opinion. *audience starts as the feasible nodes, and may be replaced by
     * fewer; the others then score 0. BASIS_REQUESTS has no second step. */
    const void *(*study_score)(Cycle *cycle);
    const void *(*prepare_score)(Cycle *cycle, const void *notes, Bitset *audience);
    int64_t (*score)(Cycle *cycle, const void *state, const Host *host);
    /* Part of the study: whether all nodes surely score alike, so that the ranking can leave it out. May be unset. */
    bool (*is_uniform)(Cycle *cycle);
    /* Adds factor times each node's score to column. Returns false to have score asked about each.
     * A plugin that is not of BASIS_REQUESTS gets a zeroed column of its own, and a factor of 1. */
    bool (*score_all)(Cycle *cycle, const void *state, int32_t *column, int32_t factor);
    /* For BASIS_REQUESTS: writes factor times the score into formula. Returns false where that cannot express it. */
    bool (*add_to_formula)(Cycle *cycle, const void *state, Formula *formula, int32_t factor);
    /* For the other bases: parts the nodes that may score differently. */
    void (*part_by_score)(Cycle *cycle, const void *state, Partition *nodes);
    /* Maps a score to 0..100, given the audience's least and most. Unset: scores are in that range already. */
    int64_t (*normalize)(int64_t score, int64_t least, int64_t most);
} Plugin;

/* One decision about one pod. */
struct Cycle {
    Cluster *cluster;
    const Profile *profile;
    const Pod *pod;
    const PodSpec *spec;
    Shape *shape;
    Dossier *dossier;
    Demand *demand; /* See demand_of. */
    bool has_sought_demand;
    Arena *arena;
    Arena *lasting; /* For the dossier's notes. */

    const void *states[PLUGIN_COUNT];
    PluginId filters[PLUGIN_COUNT]; /* Those with something to check, in order. */
    size_t n_filters;
    Basis widest_basis;
    Objection refusal;  /* Its reason is set when no node can do, whatever it is like. */
    bool has_failed;    /* The refusal is an error of kube-scheduler's, and its reason is the whole message. */
    Bitset named_nodes; /* It has words when the pod's affinity names the only nodes to try. */

    SPAN(Finding) findings;
    size_t findings_capacity;
    PluginId finder;     /* Whose the findings are. */
    PluginSet objectors; /* Set by message_of_failure. */
    bool is_discreet;    /* Its objections tell nothing of the pods of other namespaces. */
};

/* For prepare_filter, to return: no node can do. message is kube-scheduler's; advice (may be NULL) is for people. */
const void *cycle_refuse(Cycle *cycle, PluginId plugin, const char *message, const char *advice);

void cycle_object(Cycle *cycle, Finding finding);

bool cycle_filters_by(const Cycle *cycle, PluginId plugin);

/* Whether an objection may tell of another pod, and what it calls that pod. */
bool cycle_may_tell_of(const Cycle *cycle, const Pod *other);
const char *cycle_name_pod(Cycle *cycle, const Pod *other);

/* A copy of text that the cycle keeps. Frees text. */
const char *cycle_keep_text(Cycle *cycle, GString *text);

extern const Plugin node_unschedulable_plugin, node_name_plugin, taint_toleration_plugin, node_affinity_plugin,
    node_ports_plugin, node_resources_fit_plugin, balanced_allocation_plugin, image_locality_plugin,
    volume_restrictions_plugin, node_volume_limits_plugin, volume_binding_plugin, volume_zone_plugin,
    pod_topology_spread_plugin, inter_pod_affinity_plugin;
