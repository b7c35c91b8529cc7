#include "plan/audit/auditor.h"
#include "plan/audit/survey.h"

static void mark_troubled(Auditor *auditor, const char *subject)
{
    g_hash_table_add(auditor->troubled, arena_strdup(auditor->ledger->arena, subject));
}

static void report_broken(Auditor *auditor, const char *subject, const char *message, const char *cause)
{
    mark_troubled(auditor, subject);
    ledger_add(auditor->ledger, RULE_BROKEN_NOW, subject, "", SEVERITY_ERROR, message, cause);
}

static void report_pending(Auditor *auditor, const char *subject, const Pod *pod, const char *message)
{
    mark_troubled(auditor, subject);
    ledger_add(auditor->ledger, RULE_PENDING_NOW, subject, "", SEVERITY_ERROR, message,
               cause_of_pending(auditor, pod, NULL));
}

/* A gate is somebody's wish, and a pod that berth does not model has a note. */
static void check_pending(Auditor *auditor, const Outcome *outcome)
{
    Arena *arena = &auditor->scratch;
    g_autoptr(GHashTable) by_subject = g_hash_table_new(g_str_hash, g_str_equal);
    SPAN(const char *) subjects = {0};
    SPAN_EACH (row, outcome->pods) {
        if (*row->pod->node || row->decision == DECISION_GATED || row->decision == DECISION_NOT_MODELLED)
            continue;
        const char *subject = survey_subject_of(arena, world_catalog(auditor->world), row->pod);
        Pods *pods = g_hash_table_lookup(by_subject, subject);
        if (!pods) {
            g_hash_table_insert(by_subject, (char *)subject, pods = arena_new(arena, Pods, 1));
            span_append(arena, subjects, subject);
        }
        span_append(arena, *pods, row->pod);
    }
    SPAN_EACH (subject, subjects) {
        const Pods *pods = g_hash_table_lookup(by_subject, *subject);
        report_pending(auditor, *subject, pods->items[0],
                       arena_printf(arena, "%zu %s no node", pods->n, pods->n == 1 ? "pod fits" : "pods fit"));
    }
}

/* Without this, a dump of nodes and pods would read as if its rollouts and budgets were sound. */
static void note_absent_workloads(Auditor *auditor, const Outcome *outcome)
{
    size_t n = 0;
    SPAN_EACH (row, outcome->workloads) {
        Kind kind = kind_named(row->kind);
        if (kind != KIND_REPLICA_SET && kind != KIND_STATEFUL_SET && kind != KIND_DAEMON_SET)
            continue;
        const Object *workload = catalog_find(world_catalog(auditor->world), kind, row->namespace, row->name);
        n += !workload || workload->owner.kind == KIND_DEPLOYMENT;
    }
    if (n > 0)
        ledger_note(auditor->ledger, "",
                    arena_printf(&auditor->scratch,
                                 "no rollout was tried for %zu workload%s that the input has only the pods of; "
                                 "add deploy, rs, sts, ds and pdb to the dump",
                                 n, n == 1 ? "" : "s"));
}

void present_check(Auditor *auditor, const Outcome *outcome)
{
    Arena *arena = &auditor->scratch;
    check_pending(auditor, outcome);
    note_absent_workloads(auditor, outcome);
    SPAN_EACH (note, outcome->notes) {
        if (!note->is_bad_news)
            ledger_note(auditor->ledger, note->subject, note->message);
        else if (!ledger_find(auditor->ledger, RULE_MISSING_NODE, note->subject, ""))
            report_broken(auditor, note->subject, note->message, "");
    }
    SPAN_EACH (workload, outcome->workloads) {
        const char *subject = ledger_subject(arena, workload->namespace, workload->kind, workload->name);
        if (workload->cannot_create)
            report_broken(auditor, subject, "it cannot create its pods", workload->reason);
        else if (workload->ready < workload->desired || workload->pending > 0)
            mark_troubled(auditor, subject);
    }
    SPAN_EACH (removal, outcome->removed) {
        if (removal->replaced)
            continue;
        const char *subject = survey_subject_of(arena, world_catalog(auditor->world), removal->pod);
        if (!ledger_find(auditor->ledger, RULE_MISSING_NODE, subject, ""))
            report_broken(auditor, subject,
                          arena_printf(arena, "a pod is removed from node %s and not replaced", removal->pod->node),
                          arena_printf(arena, "%s%s%s", removal->cause, *removal->detail ? ": " : "", removal->detail));
    }
    arena_reset(arena);
}
