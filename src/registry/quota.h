/* ResourceQuota admission. Use is counted from the objects themselves, not read from a quota's status. */
#pragma once
#include "api/catalog.h"

typedef struct QuotaLedger QuotaLedger;

/* Counts what catalog holds now. catalog must outlive the ledger. */
QuotaLedger *quota_ledger_new(const Catalog *catalog);
void quota_ledger_free(QuotaLedger *ledger); /* Accepts NULL. */

/* Call after each change to the catalog. before is NULL for a new object, after for a removed one. */
void quota_observe(QuotaLedger *ledger, const Object *before, const Object *after);

/* The API server's reason to refuse object, which replaces old (may be NULL); NULL when every quota allows it.
 * Costs next to nothing in a namespace with no quota. */
const char *quota_refusal(QuotaLedger *ledger, const Object *object, const Object *old, Arena *arena);

/* The same for one more object of a kind that has no view, where the namespace has that many already. */
const char *quota_refusal_by_count(QuotaLedger *ledger, const Resource *resource, Symbol namespace, size_t used,
                                   Arena *arena);

/* Whether a quota's status plainly counts pods that catalog lacks. */
bool quota_lacks_pods(const Catalog *catalog, const Object *quota);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QuotaLedger, quota_ledger_free)
