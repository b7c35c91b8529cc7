/* The whole story of one decision: each node against each rule. Slow beside engine_decide, and worked out on request.
 */
#pragma once
#include "engine/engine.h"

typedef enum {
    CULPRIT_OTHER,
    CULPRIT_CORDON,
    CULPRIT_TAINT,         /* taint */
    CULPRIT_NODE_SELECTOR, /* key */
    CULPRIT_NODE_AFFINITY,
    CULPRIT_HOST_PORT,     /* pod holds the port, whose number is amount. */
    CULPRIT_RESOURCE,      /* The node has only amount left of key, which may be "pods". */
    CULPRIT_DISK,          /* pod holds the disk or the claim. */
    CULPRIT_CLAIM,         /* The claim named key finds no volume here. */
    CULPRIT_SKEW,          /* The skew over key would be amount. */
    CULPRIT_SPREAD_KEY,    /* The node lacks key. */
    CULPRIT_POD_AFFINITY,  /* Over key. */
    CULPRIT_ANTI_AFFINITY, /* The pod's own, over key, against amount pods. pod is the first of them. */
    CULPRIT_REPELLED,      /* The same, for theirs against it. */
    CULPRIT_KINDS,
} CulpritKind;

/* What an objection is about, for a program. It borrows from the catalog and the pod. pod may be NULL. */
typedef struct {
    CulpritKind kind;
    Symbol key;
    int64_t amount;
    const Pod *pod;
    const Taint *taint;
} Culprit;

typedef struct {
    PluginId plugin;
    const char *reason; /* kube-scheduler's words: "node(s) had untolerated taint(s)". */
    const char *rule;   /* What fails, the same on like nodes: "taint gpu=true:NoSchedule is not tolerated". */
    const char *fact;   /* What is particular to this node, or "": "500m free, 1500m short". */
    bool preemption_helps;
    Culprit culprit;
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

/* For readers who may see only the pod's own namespace: its text gives no name or rule of a pod of another. */
Explanation engine_explain_discreetly(Engine *engine, const Pod *pod, Arena *arena);
