/* The API server's default admission plugins, less quota. They report to request->faults, in the
 * server's own words. Those that complete an object run before validation, those that check it after.
 * Those for a new pod may run on a second thread: they make no symbol, and find one only by request_symbol.
 * One that completes a pod from the values in its local parts must say so in variant.c. */
#pragma once
#include "registry/registry.h"

void admission_complete_pod(const Request *request, Value *pod);
void admission_complete_pod_update(const Request *request, Value *pod, const Value *old);
void admission_complete_claim(const Request *request, Value *claim);

/* What the ServiceAccount plugin does. Only a server calls these: a plan's input need not
 * hold the accounts. account is NULL where there is none of that name. */
const char *service_account_name(const Value *pod);
void service_account_complete_pod(const Request *request, Value *pod, const Value *account);

/* old is NULL for a new object. */
void admission_check(const Request *request, Kind kind, const Value *object, const Value *old);

/* The plugins that have files of their own. */
void limit_range_complete_pod(const Request *request, Value *pod);
void limit_range_check_pod(const Request *request, const Value *pod);
void limit_range_check_claim(const Request *request, const Value *claim);
void runtime_class_complete_pod(const Request *request, Value *pod);
void runtime_class_check_pod(const Request *request, const Value *pod);
void pod_security_check_pod(const Request *request, const Value *pod);

/* For a server: warns of a pod, or of a workload's template, that is beneath its namespace's level. */
void pod_security_warn(const Request *request, const Value *object);
