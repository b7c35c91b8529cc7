/* What a pod's spec says about its life on a node. Recipes are interned and counted, so replicas share one. */
#pragma once
#include "base/symbol.h"
#include "doc/packed.h"

typedef enum { PROBE_STARTUP, PROBE_LIVENESS, PROBE_READINESS, PROBE_KINDS } ProbeKind;
typedef enum { HOOK_POST_START, HOOK_PRE_STOP, HOOK_KINDS } HookKind;
typedef enum { ROLE_MAIN, ROLE_INIT, ROLE_SIDECAR } Role;
typedef enum { RESTART_ALWAYS, RESTART_ON_FAILURE, RESTART_NEVER } RestartPolicy;
typedef enum { PULL_IF_ABSENT, PULL_ALWAYS, PULL_NEVER } PullPolicy;

typedef struct {
    const Value *spec; /* NULL when the container has no such probe. */
    Duration delay, period, timeout;
    Duration grace; /* For a container that it condemns. */
    int32_t successes, failures;
} Probe;

typedef struct {
    const Value *action; /* NULL unless it takes a runtime. */
    Duration sleep;
} Hook;

/* A ConfigMap or a Secret that is not optional. */
typedef struct {
    bool is_secret;
    const char *name;
    const char *key;    /* Empty when it only has to exist. */
    const char *volume; /* Empty for one that a container's environment names. */
} Need;

typedef SPAN(Need) Needs;

typedef struct {
    const char *name;
    Symbol image;
    Role role;
    PullPolicy pull;
    const Value *spec; /* Only its fields that bear on its life, its probes and its hooks. */
    Hook hooks[HOOK_KINDS];
    Probe probes[PROBE_KINDS];
    Needs needs;
} ContainerRecipe;

typedef struct {
    SPAN(ContainerRecipe) containers; /* The init containers and sidecars come first. */
    size_t n_init;
    RestartPolicy restart;
    bool has_host_network;
    Duration grace;
    Duration deadline; /* activeDeadlineSeconds, or 0. */
    Needs needs;       /* Of its volumes. */

    Packed essence;
    uint32_t refs;
    Arena arena;
} Recipe;

const Recipe *recipe_new(const Value *spec);
const Recipe *recipe_ref(const Recipe *recipe);
void recipe_unref(const Recipe *recipe); /* Accepts NULL. */

/* The entry for a container in a pod's status, or NULL. */
const Value *recipe_status_of(const ContainerRecipe *container, const Value *status);

/* A count of seconds from an object, held to what can be added to an instant. */
Duration recipe_seconds(const Value *seconds, int64_t fallback);

const char *probe_name(ProbeKind kind); /* "Liveness" */

static inline bool probe_accepts_http_status(int status)
{
    return status >= 200 && status < 400;
}
