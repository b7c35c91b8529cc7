/* A world made from YAML, as `berth plan` makes it. It starts with the nodes n1 (zone a) and n2 (zone b) of 4 CPUs. */
#pragma once
#include "plan/outcome.h"
#include "support/test.h"

/* Pieces of input. Each that is a whole object starts a document. */
#define ASKS(cpu) "containers: [{name: c, image: v1, resources: {requests: {cpu: " cpu "}}}]"
#define POD(metadata, spec, status) \
    "\n---\n{apiVersion: v1, kind: Pod, metadata: {" metadata "}, spec: {" spec "}, status: {" status "}}"
#define OWNED(kind, name) \
    ", labels: {app: a}, ownerReferences: [{apiVersion: apps/v1, kind: " kind ", name: " name \
    ", uid: x, controller: true}]"
#define WORKLOAD(kind, spec, pod_spec) \
    "\n---\n{apiVersion: apps/v1, kind: " kind ", metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, " \
    "template: {metadata: {labels: {app: a}}, spec: {" pod_spec "}}, " spec "}}"
#define NODE(name, zone, spec) \
    "\n---\n{apiVersion: v1, kind: Node, metadata: {name: " name ", labels: {kubernetes.io/hostname: " name \
    ", kubernetes.io/os: linux, topology.kubernetes.io/zone: " zone "}}, spec: {" spec "}, " \
    "status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}}"
#define EVICTING "taints: [{key: k, effect: NoExecute}]"
#define HIGH_CLASS "\n---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}"

typedef struct {
    SchedulerConfig *config;
    World *world;
    Arena arena;
} Scene;

Scene *scene_new(const char *input, bool scheduler_only);
void scene_free(Scene *scene);

const Outcome *scene_settle(Scene *scene);

/* "Cause@seconds", with a ! where the pod is lost, for each removal. */
const char *scene_removals(Scene *scene, const Outcome *outcome);

/* Fails unless some note has the text and is, or is not, bad news. */
void assert_noted(const Outcome *outcome, const char *text, bool is_bad_news);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)
