/* A set of changes that may make a pod fit. It owns its text, so it outlasts the trial in which it was thought of. */
#pragma once
#include "plan/fixes/amendment.h"
#include "plan/fixes/fixes.h"

/* Of proposals that make the same kinds of change, only the best is shown. */
typedef enum {
    CHANGE_UNCORDON,
    CHANGE_UNGATE,
    CHANGE_ROLLOUT,
    CHANGE_TOLERATE,
    CHANGE_HONOR_TAINTS,
    CHANGE_LABEL,
    CHANGE_QUOTA,
    CHANGE_STORAGE,
    CHANGE_LOWER,
    CHANGE_HEAL,
    CHANGE_SKEW,
    CHANGE_UNTAINT,
    CHANGE_RELAX,
    CHANGE_GROW_NODE,
    CHANGE_MOVE,
    CHANGE_ADD_NODES,
    CHANGE_RELAX_OTHER,
    CHANGE_PRIORITY,
    CHANGE_DELETE,
    CHANGE_KINDS,
} ChangeKind;

/* One change, in words. */
typedef struct {
    ChangeKind kind;
    const char *topic; /* A later clause of the same kind and topic takes its place. NULL: the text. */
    const char *text;
    int surcharge;      /* On the cost of its kind. */
    const char *caveat; /* May be NULL. */
} Clause;

/* A change that is not kubectl's to make, or whose details berth cannot know. */
typedef struct {
    const char *words;
    Kind kind;
    const char *node;      /* The node that document is a merge patch for; NULL when it is a new object. */
    const Value *document; /* Not changed once it is here. */
} Chore;

/* It is carried out in the order of these members. */
typedef struct {
    SPAN(Clause) clauses;
    SPAN(Chore) chores;
    Lines commands;
    SPAN(Amendment) amendments;
    Lines later_commands;
    const char *nudge; /* A command, or NULL. See scene_nudge. */
    const char *model_node;
    int64_t new_nodes;
    int round; /* How many trials it builds on. */
} Proposal;

typedef SPAN(Proposal *) Proposals;

Proposal *proposal_copy(Arena *arena, const Proposal *proposal);

/* Returns false when the proposal says just that already, and so has the change. */
bool proposal_add(Arena *arena, Proposal *proposal, Clause clause);

/* The proposal's amendment of object, begun if need be. Valid until the next is begun. */
Amendment *proposal_amendment(Arena *arena, Proposal *proposal, const Object *object);

/* How invasive it is, before its effects are known. */
int proposal_cost(const Proposal *proposal);

/* A bit for each kind of its changes. */
uint32_t proposal_kinds(const Proposal *proposal);

/* The same, but letting a rollout through counts only where it is the one change. */
uint32_t proposal_family(const Proposal *proposal);

const char *proposal_summary(Arena *arena, const Proposal *proposal);
