/* Reads the annotations that steer a simulation into a struct, by a table. */
#pragma once
#include "base/symbol.h"
#include "doc/value.h"

#define ANNOTATION_PREFIX "berth/"
#define REASON_BAD_ANNOTATION "InvalidAnnotation"

typedef enum {
    TAKES_SWITCH,            /* true is 1, false is 0. */
    TAKES_NUMBER,            /* From least to most. */
    TAKES_DURATION,          /* Not negative. */
    TAKES_DURATION_OR_NEVER, /* The latter is INSTANT_NEVER. */
    TAKES_WORDS,             /* Some of words, with commas between. Each sets the bit of its index. */
} Takes;

/* A table ends with a zeroed one. */
typedef struct {
    const char *name;
    size_t offset; /* Of an int64_t. */
    Takes takes;
    int64_t least, most;
    const char *const *words; /* Ends in NULL. */
} AnnotationRule;

typedef struct {
    Arena *arena;
    const AnnotationRule *rules;
    SPAN(const char *) complaints; /* A sentence for each annotation that is ignored. */
} AnnotationReader;

/* Changes with the annotations that start with ANNOTATION_PREFIX. 0 when there is none. */
uint64_t annotations_digest(const Value *annotations);

/* The rule for key, or NULL. A key that is nearly a rule's name gets a complaint. */
const AnnotationRule *annotations_find_rule(AnnotationReader *reader, const char *key);

/* annotation is a member of the map. A bad value gets a complaint, and leaves target alone. */
void annotations_read(AnnotationReader *reader, const AnnotationRule *rule, const Value *annotation, void *target);

void annotations_complain(AnnotationReader *reader, const char *key, const char *why);
