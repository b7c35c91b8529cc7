/* The whole story of one decision: each node against each rule. Slow beside engine_decide, and worked out on request.
 */
#pragma once
#include "engine/engine.h"

typedef struct {
    PluginId plugin;
    const char *reason; /* kube-scheduler's words: "node(s) had untolerated taint(s)". */
    const char *rule;   /* What fails, the same on like nodes: "taint gpu=true:NoSchedule is not tolerated". */
    const char *fact;   /* What is particular to this node, or "": "500m free, 1500m short". */
    bool preemption_helps;
} Objection;

typedef SPAN(Objection) Objections;

typedef struct {
    const Node *node;
    Objections objections;        /* Every failing rule, in kube-scheduler's order. None on a feasible node. */
    int64_t scores[PLUGIN_COUNT]; /* Normalized and weighted. */
    int64_t score;
} NodeReport;

typedef struct {
    Decision decision;
    const char *message;       /* As engine_message. */
    SPAN(NodeReport) nodes;    /* By name. None for a pod that is gated or not modelled. */
    bool scored[PLUGIN_COUNT]; /* The plugins that had a say. */
    size_t tied;               /* How many nodes kube-scheduler would draw from, for a placement or a preemption. */
    bool took_nomination;      /* It goes to its nominated node, whatever the scores. */
} Explanation;

/* The decision is engine_decide's, for an rng in the same state. */
Explanation engine_explain(Engine *engine, const Pod *pod, Rng *rng, Arena *arena);
