/* Interned label sets: two are equal exactly when their pointers are. */
#pragma once
#include "base/symbol.h"
#include "doc/value.h"

#define LABEL_HOSTNAME "kubernetes.io/hostname"
#define LABEL_ZONE "topology.kubernetes.io/zone"
#define LABEL_REGION "topology.kubernetes.io/region"
#define LABEL_BETA_ZONE "failure-domain.beta.kubernetes.io/zone"
#define LABEL_BETA_REGION "failure-domain.beta.kubernetes.io/region"
#define LABEL_SERVICE_NAME "kubernetes.io/service-name"

/* A node or a StorageClass with this label set to "true" is simulated, whoever created it. */
#define LABEL_SIMULATED "berth/simulated"

/* On a node whose port has a certificate that signs itself: that certificate, as PEM. */
#define ANNOTATION_SERVING_CERTIFICATE "berth/serving-certificate"

typedef struct {
    Symbol key, value;
} Label;

typedef struct {
    Label *items; /* Sorted by key. */
    size_t n;
    uint64_t hash;
    uint32_t refs;
} LabelSet;

/* From a map of strings; the empty set for NULL. */
const LabelSet *labels_new(const Value *map);
const LabelSet *labels_in(Arena *arena, const Value *map); /* The arena holds the reference. */

/* The keys of like, with a value for each in turn. */
const LabelSet *labels_with_values(const LabelSet *like, const char *const *values);

const LabelSet *labels_ref(const LabelSet *labels);
void labels_unref(const LabelSet *labels);

/* NULL when the key is absent. */
static inline Symbol labels_get(const LabelSet *labels, Symbol key)
{
    SPAN_EACH (label, *labels) {
        if (label->key == key)
            return label->value;
    }
    return NULL;
}

/* As labels_get, for a key that is not a symbol. */
Symbol labels_find(const LabelSet *labels, const char *key);

/* The label itself, by bisection. NULL when the key is absent. */
const Label *labels_search(const LabelSet *labels, const char *key);

bool labels_include(const LabelSet *labels, const LabelSet *subset);

/* A map that borrows the set's text. */
Value *labels_value(Arena *arena, const LabelSet *labels);
