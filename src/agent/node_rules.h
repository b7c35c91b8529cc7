/* What real and simulated nodes have in common when they report on themselves. */
#pragma once
#include "api/node.h"
#include "client/events.h"

typedef struct {
    Value *status;              /* A strategic merge patch; NULL when nothing is due. */
    SPAN(const char *) changes; /* The reason of an event for each condition that it changes. */
    Instant next;               /* When to ask again, if the node does not change. */
} NodeReport;

typedef struct {
    const char *status, *reason, *message;
    const char *event; /* Or NULL. */
} Wording;

/* The kubelet's words for a condition that is well, or in trouble. */
Wording node_wording(NodeCondition kind, bool is_troubled);

/* The condition in a node's document, or NULL. */
const Value *node_stored_condition(const Value *node, NodeCondition kind);

/* Adds a condition to the report. With no wording it only shows that the node still stands by what is stored. */
void node_report_condition(Arena *arena, NodeReport *report, NodeCondition kind, const Value *stored,
                           const Wording *wording, Instant now);
void node_report_address(Arena *arena, NodeReport *report, const char *type, const char *address);

/* When a status that has not changed is written again. Until then, the Lease shows that the node is alive. */
Instant node_report_due(const Value *node);

/* The labels that a kubelet gives every node. */
Value *node_usual_labels(Arena *arena, const char *name, const char *os, const char *architecture);

/* uid may be NULL. */
void node_tell(Recorder *recorder, const char *name, const char *uid, bool is_warning, const char *reason,
               const char *note);
void node_tell_changes(Recorder *recorder, const char *name, const char *uid, const NodeReport *report);
