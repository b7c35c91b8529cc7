/* A pod and all that bears on what it is given. The rules that take one do no I/O. */
#pragma once
#include "agent/setup/setup.h"
#include "base/bytes.h"
#include "base/error.h"
#include "doc/quantity.h"

/* The node. */
typedef struct {
    SetupOptions options;
    const Value *capacity, *allocatable;
    bool has_unified_cgroups, has_swap_control, has_apparmor;
    SPAN(const char *) masked_paths; /* Beside the usual ones. */
} Site;

typedef struct {
    Arena *arena; /* For all that is made of it. */
    const Site *site;
    const Value *metadata, *spec;
    const char *namespace, *name, *uid;
    const char *ip;
    SPAN(const Value *) containers; /* The init containers come first. */
    Value *config_maps, *secrets;   /* By name: those that it refers to and that exist. */
    SPAN(const char *) warnings;    /* Reasons and messages in turn. */
} Subject;

Subject subject_of(Arena *arena, const Site *site, const Value *pod);

const Value *subject_container(const Subject *pod, const char *name);
const char *subject_title(const Subject *pod); /* name_namespace(uid), as the kubelet's messages have it. */
void subject_warn(Subject *pod, const char *reason, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A member of the container's securityContext, or else of the pod's. */
const Value *subject_security(const Subject *pod, const Value *container, const char *key);

/* Sets *object to the ConfigMap or Secret, or to NULL if it is missing and the reference is optional. */
bool subject_look_up(const Subject *pod, bool is_secret, const Value *reference, const Value **object, GError **error);

/* A reference names its object in one of two fields. */
const char *reference_name(const Value *reference);

/* Moves a string from the heap to arena. */
static inline char *arena_adopt(Arena *arena, char *text)
{
    arena_defer(arena, g_free, text);
    return text;
}

static inline bool subject_has(const Subject *pod, const char *flag)
{
    return value_bool(value_get(pod->spec, flag), false);
}
