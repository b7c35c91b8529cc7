/* What a pod's spec says about where it may run. Specs are interned: replicas share one, and two that agree on all of
 * this are the same pointer. nodeName is the pod's, not the spec's. */
#pragma once
#include "api/node.h"
#include "api/selector.h"

typedef struct {
    Selector selector;
    Symbols namespaces;          /* With neither this nor the next, the term means its own pod's namespace. */
    Selector namespace_selector; /* Adds to namespaces. */
    Symbol topology_key;
    int32_t weight; /* 0 in a required term. */
} PodTerm;

typedef SPAN(PodTerm) PodTerms;

typedef struct {
    PodTerms required, preferred;
} PodAffinity;

typedef struct {
    Symbol topology_key;
    Selector selector;
    Symbols match_label_keys;
    int32_t max_skew, min_domains;
    bool is_hard; /* DoNotSchedule */
    bool honors_node_affinity, honors_taints;
} SpreadConstraint;

typedef SPAN(SpreadConstraint) SpreadConstraints;

typedef struct {
    Symbol ip; /* Empty for all addresses. */
    Symbol protocol;
    int32_t port;
} HostPort;

typedef struct {
    Symbol name; /* Of the claim; for an ephemeral volume, of the volume, whose claim is POD-VOLUME. */
    bool is_ephemeral;
} ClaimUse;

typedef enum { DISK_GCE, DISK_AWS, DISK_ISCSI, DISK_RBD, DISK_OTHER } DiskType;

/* A disk that the pod names itself, with no claim. */
typedef struct {
    DiskType type;
    Symbol id;
    Symbols monitors; /* RBD only. */
    Symbol driver;    /* The CSI driver that has taken over from the in-tree plugin, or empty. */
    bool read_only;
} InlineDisk;

typedef struct {
    int64_t cpu, memory;
} CpuAndMemory;

typedef struct {
    Symbol scheduler_name, priority_class, os;
    int32_t priority;
    bool never_preempts;
    Symbols gates;

    Amounts requests, limits;
    /* Scores count a container with no request as asking for a little, so that such pods still spread. */
    CpuAndMemory scored_when_placing, scored_when_running;

    Tolerations tolerations;
    Selector node_selector;
    NodeAffinity node_affinity;
    PodAffinity affinity, anti_affinity;
    SpreadConstraints spread;
    SPAN(HostPort) host_ports;
    Symbols images; /* One for each container, with its tag. */

    SPAN(ClaimUse) claims;
    SPAN(InlineDisk) disks;
    bool has_empty_dir, has_resource_claims;
    int64_t grace_seconds;
    int64_t deadline_seconds; /* activeDeadlineSeconds, or 0. */

    Packed document; /* The spec less all that has no bearing on the above: no environment, commands or secrets. */
    uint64_t hash;
    uint32_t refs;
    Arena arena;
} PodSpec;

/* status (may be NULL) tells what the containers of a resized pod really hold. */
const PodSpec *pod_spec_new(const Value *spec, const Value *status);
const PodSpec *pod_spec_of_essence(Packed essence, Arena *scratch);
const PodSpec *pod_spec_in(Arena *arena, const Value *spec); /* The arena holds the reference. */
const PodSpec *pod_spec_ref(const PodSpec *spec);
void pod_spec_unref(const PodSpec *spec); /* Accepts NULL. */

SpreadConstraints spread_constraints_read(Arena *arena, const Value *list);

/* nodeSelector and required node affinity together. */
bool pod_spec_selects_node(const PodSpec *spec, const Node *node);

/* A host port of spec's that clashes with held, or with any of other's. NULL when none does. */
const HostPort *pod_spec_wants_port(const PodSpec *spec, const HostPort *held);
const HostPort *pod_spec_port_clash(const PodSpec *spec, const PodSpec *other);
