/* Label selectors and node selectors. They live in the arena that they were read into. */
#pragma once
#include "api/labels.h"

typedef enum { OP_IN, OP_NOT_IN, OP_EXISTS, OP_DOES_NOT_EXIST, OP_GT, OP_LT, OP_MALFORMED } Operator;

typedef struct {
    Symbol key;
    Operator op; /* OP_MALFORMED, such as Gt with a word, matches nothing. */
    Symbols values;
} Requirement;

typedef struct {
    Requirement *items; /* All must hold, so an empty selector matches everything... */
    size_t n;
    bool absent; /* ...but one that was not given matches nothing. */
} Selector;

/* From matchLabels and matchExpressions. */
Selector selector_read(Arena *arena, const Value *label_selector);

/* From a plain map, as a Service or a nodeSelector has. */
Selector selector_read_map(Arena *arena, const Value *map);

/* Both at once. The result borrows from a and b. */
Selector selector_and(Arena *arena, Selector a, Selector b);

/* A copy that holds its own symbols. */
Selector selector_copy(Arena *arena, Selector selector);

/* value is NULL for an absent label. */
bool requirement_accepts(const Requirement *requirement, Symbol value);
bool selector_matches(const Selector *selector, const LabelSet *labels);

/* An In requirement, by whose values the selector can be indexed. NULL when it has none. */
const Requirement *selector_anchor(const Selector *selector);

/* In kubectl's syntax: app=web,tier in (a,b),!canary */
void requirement_format(GString *out, const Requirement *requirement);
void selector_format(GString *out, const Selector *selector);

/* A term with no requirements matches no node. */
typedef struct {
    Selector labels;
    Selector fields; /* On the node's name. */
} NodeTerm;

typedef struct {
    NodeTerm *items; /* One must hold... */
    size_t n;
    bool given; /* ...unless there is no selector at all. */
} NodeSelector;

typedef struct {
    NodeTerm term;
    int32_t weight;
} PreferredNodeTerm;

typedef struct {
    NodeSelector required;
    SPAN(PreferredNodeTerm) preferred;
    bool prefers_nonsense; /* A preference has a value that is no label value, or no number where it must be one. */
} NodeAffinity;

NodeSelector node_selector_read(Arena *arena, const Value *node_selector);
NodeAffinity node_affinity_read(Arena *arena, const Value *node_affinity);
bool node_term_matches(const NodeTerm *term, Symbol node_name, const LabelSet *labels);
bool node_selector_matches(const NodeSelector *selector, Symbol node_name, const LabelSet *labels);
void node_selector_format(GString *out, const NodeSelector *selector);
