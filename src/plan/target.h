/* The pod or workload that a user names, in any of kubectl's spellings. */
#pragma once
#include "plan/outcome.h"

typedef struct {
    const char *namespace;
    const char *type; /* "sts", "Deployment", "jobs.batch"; NULL when none was given. */
    const char *name;
    bool any_namespace; /* None was given, so another will do if it is the only one that has the name. */
} Target;

/* Reads NAME, TYPE/NAME, NAMESPACE/NAME or NAMESPACE/TYPE/NAME. namespace is that of -n, or NULL.
 * A/B is a type and a name when A is a known type, unless a pod or workload of the catalog says otherwise. */
bool target_named(const char *text, const char *namespace, const Catalog *catalog, Arena *arena, Target *target,
                  GError **error);

/* Each gives NULL when nothing has the name, and sets *error as well when several things do. */
const Pod *target_pod(const Target *target, const Catalog *catalog, GError **error);
const WorkloadOutcome *target_workload(const Target *target, const Catalog *catalog, const Outcome *outcome,
                                       Arena *arena, GError **error);

/* Sets *error to say that nothing has the name, and what may have been meant. Returns false. */
bool target_not_found(const Target *target, const Catalog *catalog, const Outcome *outcome, GError **error);

/* The shortest text that names a workload, where namespace is the one in force: "sts/zk", "shop/deploy/web". */
const char *target_text(Arena *arena, const WorkloadOutcome *workload, const char *namespace);
