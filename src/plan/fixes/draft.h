/* An edited spec of a workload or a pod, as a kubectl patch or as manifest lines. */
#pragma once
#include "api/object.h"

typedef struct {
    Kind kind;
    Symbol namespace, name;
    const Value *before;
    Value *after;
} Draft;

Draft draft_new(Arena *arena, const Object *object);

/* The spec of the pod, or of the workload's template, to edit. */
Value *draft_pod_spec(const Draft *draft);

bool draft_is_changed(const Draft *draft);

/* Whether the API server allows the edit in place. If not, the object has to be made anew. */
bool draft_is_patchable(const Draft *draft);

const char *draft_command(Arena *arena, const Draft *draft);

/* What changes, from `spec` down. A field that goes is null. */
Value *draft_manifest(Arena *arena, const Draft *draft);

/* A `kubectl patch` command. The patch is a JSON patch if it is a list, and else a strategic one. */
const char *patch_command(Arena *arena, Kind kind, const char *namespace, const char *name, const Value *patch);
