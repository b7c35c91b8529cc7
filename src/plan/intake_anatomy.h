/* Which blanks of a form hold the identity of a pod or a node, so that its entries tell that with no tree. */
#pragma once
#include "api/labels.h"
#include "doc/likeness.h"

/* Stands in a body for each text that is kept apart. */
#define PLACEHOLDER "*"

typedef struct Anatomy Anatomy;

/* One object of the form. It borrows from the entries, and from the anatomy until that reads the next. */
typedef struct {
    const char *name, *namespace, *node; /* Empty where it has none. */
    const char *const *label_values;     /* In the order of their keys. */
    Bytes body; /* The entries, with PLACEHOLDER for each text that is kept apart and not empty. */
} Parts;

/* likeness tells of sample, and node is its nodeName or NULL. The name and the node are kept apart, and the values of
 * the labels if with_labels. NULL if any of these has the wrong type. */
Anatomy *anatomy_new(Arena *arena, const Value *sample, const Value *node, const Likeness *likeness, bool with_labels);

Parts anatomy_read(Anatomy *anatomy, Bytes entries, Arena *arena);

/* The caller owns the reference. */
const LabelSet *anatomy_labels(Anatomy *anatomy, const Parts *parts);
