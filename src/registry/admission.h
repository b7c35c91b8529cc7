/* The API server's default admission plugins, less ServiceAccount and quota. They report to request->faults, in the
 * server's own words. */
#pragma once
#include "registry/registry.h"

/* Before validation. */
void admission_complete_pod(const Request *request, Value *pod);
void admission_complete_pod_update(const Request *request, Value *pod, const Value *old);
void admission_complete_claim(const Request *request, Value *claim);

/* After validation. */
void admission_check_priority_class(const Request *request, const Value *class);
void admission_check_claim_growth(const Request *request, const Value *claim, const Value *old);

/* The parts of admission_complete_pod that have files of their own. */
void limit_range_complete_pod(const Request *request, Value *pod);
void runtime_class_complete_pod(const Request *request, Value *pod);

void limit_range_check_pod(const Request *request, const Value *pod);
void limit_range_check_claim(const Request *request, const Value *claim);
