/* Taints, and the tolerations that answer them. */
#pragma once
#include "base/symbol.h"
#include "doc/value.h"

#define TAINT_NOT_READY "node.kubernetes.io/not-ready"
#define TAINT_UNREACHABLE "node.kubernetes.io/unreachable"
#define TAINT_UNSCHEDULABLE "node.kubernetes.io/unschedulable"
#define TAINT_MEMORY_PRESSURE "node.kubernetes.io/memory-pressure"
#define TAINT_DISK_PRESSURE "node.kubernetes.io/disk-pressure"
#define TAINT_PID_PRESSURE "node.kubernetes.io/pid-pressure"
#define TAINT_NETWORK_UNAVAILABLE "node.kubernetes.io/network-unavailable"
#define TAINT_OUT_OF_SERVICE "node.kubernetes.io/out-of-service"

typedef enum {
    EFFECT_ANY, /* In a toleration that names none. */
    EFFECT_NO_SCHEDULE,
    EFFECT_PREFER_NO_SCHEDULE,
    EFFECT_NO_EXECUTE,
    EFFECT_UNKNOWN, /* From a newer cluster. */
} Effect;

typedef struct {
    Symbol key, value;
    Effect effect;
} Taint;

typedef struct {
    Symbol key, value; /* An empty key stands for all. */
    Effect effect;
    bool any_value; /* The operator Exists. */
    bool has_seconds;
    int64_t seconds;
} Toleration;

typedef SPAN(Taint) Taints;
typedef SPAN(Toleration) Tolerations;

Taints taints_read(Arena *arena, const Value *list);
Tolerations tolerations_read(Arena *arena, const Value *list);

/* One with an operator from a newer cluster, such as Gt, tolerates nothing, and tolerations_read leaves it out. */
bool toleration_is_understood(const Value *toleration);

Effect effect_named(const char *name);
const char *effect_name(Effect effect);

/* The first that tolerates taint, or NULL. */
const Toleration *tolerations_match(Tolerations tolerations, const Taint *taint);

/* NoSchedule and NoExecute keep a new pod off a node; PreferNoSchedule only lowers the score. */
static inline bool taint_repels(const Taint *taint)
{
    return taint->effect == EFFECT_NO_SCHEDULE || taint->effect == EFFECT_NO_EXECUTE;
}

/* The first taint that keeps a new pod with these tolerations off the node, or NULL. */
const Taint *taints_first_repelling(Taints taints, Tolerations tolerations);

/* The first NoExecute taint that is not tolerated at all, or NULL. */
const Taint *taints_first_evicting(Taints taints, Tolerations tolerations);

/* The first with that key and effect, which may be EFFECT_ANY; or NULL. */
const Taint *taints_find(Taints taints, const char *key, Effect effect);

bool taints_equal(Taints a, Taints b);

/* As kubectl writes it: gpu=true:NoSchedule */
const char *taint_format(Arena *arena, const Taint *taint);
