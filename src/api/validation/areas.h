/* What each file of this folder offers the others. A table named for a kind describes the whole object. */
#pragma once
#include "api/validation/rule.h"

#define COUNT AT_LEAST(0)
#define PROTOCOLS CHOICES("TCP", "UDP", "SCTP")
#define PORT_NUMBER BETWEEN(1, 65535)
#define PORT_NUMBER_OR_NAME PORT_NUMBER, .syntax = syntax_port_name
#define PREEMPTION_POLICIES CHOICES("PreemptLowerPriority", "Never")
#define TAINT_EFFECTS CHOICES("NoSchedule", "PreferNoSchedule", "NoExecute")
#define FILE_MODE BETWEEN(0, 0777)

/* metadata.c */
Check check_labels, check_annotations;
Check check_operands; /* That a requirement has as many values as its operator takes. */
Syntax syntax_finalizer;
extern const Rule metadata_rules[], label_selector_rules[];
void check_names(const Checker *checker, const Field *metadata, Syntax *syntax);
void check_name_prefix(const Checker *checker, const Field *prefix, Syntax *syntax); /* It may end in a dash. */

/* amounts.c */
Check check_amount, check_positive, check_amounts, check_container_resources, check_pod_resources, check_overhead;
Syntax syntax_container_resource;
bool resource_is_counted(const char *name);          /* By a quota, in whole objects. */
bool amount_exceeds(const Value *a, const Value *b); /* False when either is absent. */

/* placement.c */
extern const Rule affinity_rules[], node_selector_rules[], node_preference_rules[], toleration_rules[];
Check check_spread;
const char *toleration_identity(Arena *arena, const Value *toleration); /* All of it but its seconds. */

/* container.c, environment.c and security.c */
Check check_containers;
extern const Rule container_rules[], env_rules[], env_from_rules[], downward_file_rules[];
extern const Rule container_security_rules[], pod_security_rules[];
Check check_host_access;
void check_profile_annotations(const Checker *checker, const Field *annotations, const Field *spec);

/* volume.c */
extern const Rule pod_volume_rules[], persistent_source_rules[];

/* pod.c */
extern const Rule pod_rules[], pod_spec_rules[];

Check check_template;

/* workload.c, job.c and autoscaler.c */
extern const Rule replication_controller_rules[], replica_set_rules[], deployment_rules[], stateful_set_rules[],
    daemon_set_rules[], revision_rules[], budget_rules[], job_rules[], cron_job_rules[], autoscaler_rules[];
Check check_selects_template;

/* storage.c */
extern const Rule claim_spec_rules[], claim_rules[], volume_rules[], storage_class_rules[], csi_driver_rules[],
    csi_node_rules[], storage_capacity_rules[], attachment_rules[];

/* cluster.c and limits.c */
extern const Rule namespace_rules[], node_rules[], priority_class_rules[], runtime_class_rules[];
extern const Rule limit_range_rules[], quota_rules[];

/* service.c, routing.c, config.c and rbac.c */
extern const Rule service_rules[], ingress_rules[], network_policy_rules[], config_map_rules[], secret_rules[];
extern const Rule role_rules[], role_binding_rules[];
Syntax syntax_routable_ip;

/* endpoints.c */
extern const Rule endpoints_rules[], endpoint_slice_rules[];

/* pod_change.c. Each takes the pod's spec. */
Check check_ephemeral_change, check_resize;

/* event.c and status.c */
extern const Rule event_rules[];
void check_status(const Checker *checker, const Field *status, const char *kind);

/* update.c */
void check_sealed_annotations(const Checker *checker, const Field *annotations, const Value *old); /* Of a pod. */
void check_immutable(const Checker *checker, const Field *root, const char *kind);
