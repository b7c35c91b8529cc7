/* Gathers the findings of one audit, each id once, and sets aside those that someone chose to ignore. */
#pragma once
#include "plan/audit/rules.h"

/* Start from ledger_new. */
typedef struct {
    Arena *arena; /* The audit's. */
    Audit *audit;
    GHashTable *by_id;
    GHashTable *waivers; /* From a subject to the Words of its ignore annotations. */
    GHashTable *noted;
    SPAN(Finding *) findings;
} Ledger;

Ledger ledger_new(Arena *arena);
void ledger_clear(Ledger *ledger);

/* "shop/Deployment/web", or "Node/n1" for no namespace. */
const char *ledger_subject(Arena *arena, const char *namespace, const char *kind, const char *name);

/* The finding of that rule, subject and key (which may be ""), or NULL. */
Finding *ledger_find(const Ledger *ledger, RuleId rule, const char *subject, const char *key);

/* The same, made if need be. Its message is NULL, for the caller to fill in, when it is new or has become graver. */
Finding *ledger_open(Ledger *ledger, RuleId rule, const char *subject, const char *key, Severity severity);

/* ledger_open, for a caller that has the words ready. Copies them. */
Finding *ledger_add(Ledger *ledger, RuleId rule, const char *subject, const char *key, Severity severity,
                    const char *message, const char *cause);

/* Drops a repeat. */
void ledger_note(Ledger *ledger, const char *subject, const char *message);

/* Reads the ignore annotation of metadata, if any. That of "Namespace/shop" holds for all in the namespace. */
void ledger_waive(Ledger *ledger, const char *subject, const Value *metadata);

/* Sorts and counts. */
const Audit *ledger_close(Ledger *ledger, Words ignore);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ledger, ledger_clear)
