/* What can be done about an objection. A remedy only proposes: whether it helps is for the trial to show. */
#pragma once
#include "plan/fixes/proposal.h"
#include "plan/fixes/subject.h"

typedef SPAN(const Node *) NodeList;

typedef struct {
    World *world;
    const Catalog *catalog;
    Arena *arena; /* The proposals'. */
    const Subject *subject;
    const SubjectStanding *standing;
    const Pod *pod;   /* The one that waits, or NULL. */
    const Node *node; /* The one to make it fit on, or NULL... */
    NodeList alike;   /* ...and all that have the same objections, it too. */
} Scene;

/* Adds a change to proposal. Returns false, and may leave it spoiled, where it does not apply. culprit is NULL for the
 * remedies that answer no one objection. */
typedef bool Remedy(Proposal *proposal, const Scene *scene, const Culprit *culprit);

/* remedy_nodes.c */
Remedy remedy_uncordon, remedy_untaint, remedy_heal, remedy_label_for_selector, remedy_label_for_affinity,
    remedy_label_for_topology, remedy_grow_node, remedy_add_nodes;
void remedy_set_new_nodes(Arena *arena, Proposal *proposal, int64_t count);

/* remedy_rules.c */
Remedy remedy_tolerate, remedy_tolerate_in_place, remedy_ungate, remedy_drop_selector, remedy_prefer_nodes,
    remedy_prefer_company, remedy_prefer_distance, remedy_relax_other, remedy_drop_host_port, remedy_honor_taints,
    remedy_raise_skew, remedy_schedule_anyway;

/* remedy_requests.c */
Remedy remedy_lower_to_room, remedy_lower_for_all, remedy_drop_request;

/* remedy_pods.c */
Remedy remedy_remove_holder, remedy_make_room, remedy_raise_priority, remedy_allow_unavailable, remedy_raise_quota;

/* remedy_storage.c. Each looks at all of the pod's claims. */
Remedy remedy_create_claims, remedy_provide_class, remedy_create_volumes;

/* The spec to edit so that the subject's pods change: the template, or with no workload the pod's own. */
Value *scene_spec(const Scene *scene, Proposal *proposal);

/* kube-scheduler does not wake a pod when another pod whose anti-affinity repelled it goes, but only at its sweep,
 * every five minutes. So this has the waiting pods made anew. Returns false where that would lose a pod, or fail a Job.
 */
bool scene_nudge(const Scene *scene, Proposal *proposal);

#define LATE_WAKING "kube-scheduler can take over five minutes to notice."

/* "Deployment web", "pod web-0" */
const char *scene_name(const Scene *scene);

/* Each proposal that adds to base what the scene's pod still needs. scene has no node. */
Proposals propose(const Scene *scene, const Proposal *base);
