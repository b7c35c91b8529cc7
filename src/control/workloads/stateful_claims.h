/* A StatefulSet's claims. The retention policy is carried out by the garbage collector: a claim that is to go with the
 * set, or with a pod that is scaled away, is given that as its owner. */
#pragma once
#include "control/controller.h"

const char *stateful_claim_name(Arena *arena, const char *template_name, const char *pod_name);

bool stateful_claims_are_missing(const Pass *pass, const Workload *set, const char *pod_name);
void stateful_claims_create(Pass *pass, const Workload *set, const char *pod_name);

/* A claim that is on its way out must be gone, and made anew, before its pod is. */
bool stateful_claims_are_going(const Pass *pass, const Workload *set, const char *pod_name);

/* Gives the pod's claims the owner that the policy asks for. */
void stateful_claims_assign(Pass *pass, const Workload *set, const Pod *pod);
