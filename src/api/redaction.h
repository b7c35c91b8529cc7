/* Takes out of stored objects all that may be secret and has no bearing on a plan: environments, command lines, free
 * text, the options of volumes, and every field and annotation that berth does not know. */
#pragma once
#include "api/object.h"

/* On a template: a number that stands for all that was taken out of it. A hash would let a weak password be guessed. */
#define ANNOTATION_REDACTED "berth/redacted"

typedef struct Redactor Redactor;

Redactor *redactor_new(void);
void redactor_free(Redactor *redactor); /* Accepts NULL. */

/* Two pod templates that pass through one redactor are equal afterwards only if they were before, so no rollout starts
 * or ends by it. */
void redactor_apply(Redactor *redactor, Arena *arena, const Resource *resource, Value *object);

/* Gives a redacted object back what is left of its ANNOTATION_LAST_APPLIED, for a manifest to be applied over it. */
void redaction_restore_manifest(Value *object);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)
