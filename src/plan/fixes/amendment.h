/* An edited spec of a workload or a pod, as a kubectl patch or as manifest lines. */
#pragma once
#include "api/object.h"

typedef struct {
    Kind kind;
    Symbol namespace, name;
    const Value *before;
    Value *after;
} Amendment;

Amendment amendment_new(Arena *arena, const Object *object);

/* The spec of the pod, or of the workload's template, to edit. */
Value *amendment_pod_spec(const Amendment *amendment);

bool amendment_is_changed(const Amendment *amendment);

/* Whether the API server allows the edit in place. If not, the object has to be made anew. */
bool amendment_is_patchable(const Amendment *amendment);

const char *amendment_command(Arena *arena, const Amendment *amendment);

/* What changes, from `spec` down. A field that goes is null. */
Value *amendment_manifest(Arena *arena, const Amendment *amendment);

/* A `kubectl patch` command. The patch is a JSON patch if it is a list, and else a strategic one. */
const char *patch_command(Arena *arena, Kind kind, const char *namespace, const char *name, const Value *patch);
