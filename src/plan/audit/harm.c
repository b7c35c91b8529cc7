/* Turns the difference that a scenario made into findings. The rule is the cause, and the severity tells how far the
 * workload falls: an error if it stays down or an operation hangs, a warning if it stays short or is down for a while.
 */
#include "api/workload.h"
#include "plan/audit/auditor.h"
#include "plan/audit/survey.h"

/* What befell the pods of one subject. Any may be NULL. */
typedef struct {
    const Pod *any, *pending, *stranded;
    const Removal *first_removal, *preemption;
} Evidence;

typedef struct {
    Auditor *auditor;
    const Scenario *scenario;
    const Difference *difference;
    Arena *arena;
    GHashTable *evidence; /* By subject. Most scenarios harm nothing, and never gather it. */
} Trial;

/* One workload that a scenario has hurt. */
typedef struct {
    const char *subject;
    const WorkloadChange *change;
    const Evidence *evidence;
} Victim;

static Evidence *evidence_on(Trial *trial, const Pod *pod)
{
    const char *subject = survey_subject_of(trial->arena, world_catalog(trial->auditor->world), pod);
    Evidence *evidence = g_hash_table_lookup(trial->evidence, subject);
    if (!evidence) {
        evidence = arena_copy(trial->arena, &(Evidence){.any = pod}, sizeof *evidence);
        g_hash_table_insert(trial->evidence, (char *)subject, evidence);
    }
    return evidence;
}

static void gather_stranded(Trial *trial, const Node *node)
{
    const CatalogList *list = catalog_on_node(world_catalog(trial->auditor->world), KIND_POD, node->meta.name);
    Objects pods = catalog_by_arrival(list, trial->arena);
    SPAN_EACH (pod, pods) {
        if (!pod_is_finished((const Pod *)*pod))
            evidence_on(trial, (const Pod *)*pod)->stranded = (const Pod *)*pod;
    }
}

static void gather_evidence(Trial *trial)
{
    const Scenario *scenario = trial->scenario;
    const Catalog *catalog = world_catalog(trial->auditor->world);
    trial->evidence = g_hash_table_new(g_str_hash, g_str_equal);
    arena_defer(trial->arena, (GDestroyNotify)g_hash_table_unref, trial->evidence);
    SPAN_EACH (pod, trial->difference->pending)
        evidence_on(trial, *pod)->pending = *pod;
    SPAN_EACH (removal, trial->difference->removed) {
        Evidence *evidence = evidence_on(trial, removal->pod);
        evidence->first_removal = evidence->first_removal ? evidence->first_removal : removal;
        if (g_str_equal(removal->cause, "Preemption"))
            evidence->preemption = removal;
    }
    if (scenario->kind == SCENARIO_NODE_LOSS) {
        gather_stranded(trial, catalog_find(catalog, KIND_NODE, "", scenario->target));
    } else if (scenario->kind == SCENARIO_ZONE_LOSS) {
        Objects nodes = survey_by_name(catalog, KIND_NODE, trial->arena);
        SPAN_EACH (node, nodes) {
            if (scenario_takes(scenario, (const Node *)*node))
                gather_stranded(trial, (const Node *)*node);
        }
    }
}

static void add_once(Arena *arena, Words *words, const char *word)
{
    if (words->n == 0 || words->items[words->n - 1] != word)
        span_append(arena, *words, word);
}

/* Adds the scenario to a finding. Returns the finding if it is for the caller to tell its story, else NULL. */
static Finding *record(const Trial *trial, RuleId rule, const char *subject, Severity severity)
{
    Ledger *ledger = trial->auditor->ledger;
    const Scenario *scenario = trial->scenario;
    Finding *finding = ledger_open(ledger, rule, subject, "", severity);
    add_once(ledger->arena, &finding->steps, scenario->step);
    if (scenario->kind != SCENARIO_ROLLOUT)
        add_once(ledger->arena, scenario->kind == SCENARIO_ZONE_LOSS ? &finding->zones : &finding->nodes,
                 scenario->target);
    if (finding->message)
        return NULL;
    Words steps = finding->steps; /* The story is that of the first. */
    memmove(steps.items + 1, steps.items, (steps.n - 1) * sizeof *steps.items);
    steps.items[0] = scenario->step;
    return finding;
}

/* A zone has a finding of its own only where losing it is worse than losing any one node. */
static Finding *record_by_reach(const Trial *trial, RuleId of_node, RuleId of_zone, const char *subject,
                                Severity severity)
{
    if (trial->scenario->kind != SCENARIO_ZONE_LOSS)
        return record(trial, of_node, subject, severity);
    const Finding *known = ledger_find(trial->auditor->ledger, of_node, subject, "");
    return record(trial, known && known->severity >= severity ? of_node : of_zone, subject, severity);
}

static void tell(const Trial *trial, Finding *finding, const char *effect, const char *cause)
{
    Arena *arena = trial->auditor->ledger->arena;
    bool is_own_rollout = g_str_equal(trial->scenario->target, finding->subject);
    finding->message = arena_printf(
        arena, "%s %s", is_own_rollout ? "a rollout" : scenario_event(trial->arena, trial->scenario), effect);
    finding->cause = arena_strdup(arena, cause ? cause : "");
}

static const char *what_is_left(const Trial *trial, const WorkloadChange *change)
{
    const char *pending =
        change->pending > 0 ? arena_printf(trial->arena, " and %" G_GINT64_FORMAT " Pending", change->pending) : "";
    return arena_printf(trial->arena, "leaves %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " pods Ready%s", change->ready,
                        change->desired, pending);
}

static bool goes_down(const WorkloadChange *change)
{
    return change->ready_before > 0 && change->lowest_ready == 0;
}

static bool stays_short(const WorkloadChange *change)
{
    return change->ready < change->ready_before || change->pending > change->pending_before;
}

static Severity severity_of_shortage(const WorkloadChange *change)
{
    return change->ready == 0 ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void report_preemption(const Trial *trial, const Victim *victim)
{
    const WorkloadChange *change = victim->change;
    const Removal *removal = victim->evidence->preemption;
    Finding *finding = record(trial, RULE_PREEMPTED, victim->subject,
                              stays_short(change) ? severity_of_shortage(change) : SEVERITY_INFO);
    if (finding)
        tell(trial, finding, stays_short(change) ? what_is_left(trial, change) : "takes it down for a while",
             arena_printf(trial->arena, "its pod on %s, of priority %d, is preempted %s", removal->pod->node,
                          removal->pod->spec->priority, removal->detail));
}

static void report_pending(const Trial *trial, const Victim *victim)
{
    Finding *finding = record_by_reach(trial, RULE_NO_SPARE_NODE, RULE_NO_SPARE_ZONE, victim->subject,
                                       severity_of_shortage(victim->change));
    if (finding)
        tell(trial, finding, what_is_left(trial, victim->change),
             cause_of_pending(trial->auditor, victim->evidence->pending, trial->scenario));
}

static void report_loss(const Trial *trial, const Victim *victim, const char *cause)
{
    Finding *finding = record(trial, RULE_POD_LOST, victim->subject, SEVERITY_WARNING);
    if (finding)
        tell(trial, finding, "ends it for good", cause);
}

/* Every StatefulSet waits for a lost node, so that alone is only worth knowing. */
static void report_unreplaced(const Trial *trial, const Victim *victim)
{
    const WorkloadChange *change = victim->change;
    const Pod *stranded = change->cannot_create ? NULL : victim->evidence->stranded;
    bool is_by_design = stranded && stranded->meta.deleted && stranded->meta.owner.kind == KIND_STATEFUL_SET;
    Finding *finding = record(trial, RULE_NOT_REPLACED, victim->subject,
                              is_by_design && change->ready > 0 ? SEVERITY_INFO : severity_of_shortage(change));
    if (finding)
        tell(trial, finding, what_is_left(trial, change),
             stranded ? cause_of_stranding(trial->auditor, stranded) : change->reason);
}

static void report_outage(const Trial *trial, const Victim *victim)
{
    const WorkloadChange *change = victim->change;
    bool is_single = change->desired <= 1;
    Finding *finding = is_single ? record(trial, RULE_SINGLE_REPLICA, victim->subject, SEVERITY_INFO)
                                 : record_by_reach(trial, RULE_ALL_ON_ONE_NODE, RULE_ALL_IN_ONE_ZONE, victim->subject,
                                                   SEVERITY_WARNING);
    if (!finding)
        return;
    const Removal *removal = victim->evidence->first_removal;
    const char *effect = "takes it down until a new pod starts";
    if (removal && removal->after_seconds > 0)
        effect = arena_printf(trial->arena, "takes it down until a new pod starts, after %" G_GINT64_FORMAT " s",
                              removal->after_seconds);
    const char *cause =
        change->ready_before == 1
            ? "its only Ready pod is there"
            : arena_printf(trial->arena, "all %" G_GINT64_FORMAT " of its Ready pods are there", change->ready_before);
    tell(trial, finding, effect, is_single ? "it has one replica" : cause);
}

static void judge_disruption(const Trial *trial, const Victim *victim)
{
    const WorkloadChange *change = victim->change;
    const Pod *pod = victim->evidence->any;
    bool is_job = pod->meta.owner.kind == KIND_JOB;
    if (survey_belongs_to_node(pod))
        return;
    if (g_str_equal(change->kind, kind_name(KIND_POD))) {
        report_loss(trial, victim, "it has no controller to replace it");
    } else if (pod->meta.owner.kind == KIND_OTHER) { /* What its controller would do next is not known. */
        if (goes_down(change))
            report_outage(trial, victim);
    } else if (change->pending > change->pending_before && victim->evidence->pending) {
        report_pending(trial, victim);
    } else if (is_job && change->desired == 0) {
        report_loss(trial, victim, change->reason);
    } else if (change->ready < MIN(change->ready_before, change->desired)) {
        report_unreplaced(trial, victim);
    } else if (goes_down(change) && !is_job) {
        report_outage(trial, victim);
    }
}

static void report_stuck_rollout(const Trial *trial, const Victim *victim)
{
    const WorkloadChange *change = victim->change;
    const Pod *pending = victim->evidence->pending;
    Finding *finding = record(trial, RULE_ROLLOUT_STUCK, victim->subject, SEVERITY_ERROR);
    if (finding)
        tell(trial, finding, arena_printf(trial->arena, "never ends, and %s", what_is_left(trial, change)),
             pending ? arena_printf(trial->arena, "the new pod fits no node: %s",
                                    cause_of_pending(trial->auditor, pending, NULL))
                     : change->reason);
}

static void report_rollout_outage(const Trial *trial, const Victim *victim)
{
    const WorkloadChange *change = victim->change;
    Kind kind = kind_named(change->kind);
    const Workload *workload =
        catalog_find(world_catalog(trial->auditor->world), kind, change->namespace, change->name);
    if (change->desired == 1 && kind != KIND_DEPLOYMENT) { /* No setting would keep it up. */
        if (kind == KIND_STATEFUL_SET)
            report_outage(trial, victim);
        return;
    }
    bool recreates = workload->strategy == UPDATE_RECREATE;
    Finding *finding = record(trial, RULE_ROLLOUT_OUTAGE, victim->subject,
                              recreates && change->desired == 1 ? SEVERITY_INFO : SEVERITY_WARNING);
    Portion most = workload->max_unavailable;
    if (finding)
        tell(trial, finding, "stops every old pod before a new one is Ready",
             recreates ? "its strategy is Recreate"
                       : arena_printf(trial->arena,
                                      "maxUnavailable is %d%s, which covers its %" G_GINT64_FORMAT " pod%s", most.value,
                                      most.is_percent ? "%" : "", change->desired, change->desired == 1 ? "" : "s"));
}

static void judge(Trial *trial, const WorkloadChange *change)
{
    if (!trial->evidence)
        gather_evidence(trial);
    static const Evidence none;
    const char *subject = ledger_subject(trial->arena, change->namespace, change->kind, change->name);
    const Evidence *evidence = g_hash_table_lookup(trial->evidence, subject);
    Victim victim = {subject, change, evidence ? evidence : &none};
    bool was_troubled = g_hash_table_contains(trial->auditor->troubled, subject);
    if (victim.evidence->pending && world_lacks_claim_of(trial->auditor->world, victim.evidence->pending)) {
        /* A claim cannot be deleted under a running pod, so the fault is the dump's and not the cluster's. */
        ledger_note(trial->auditor->ledger, subject,
                    "the claims of its pods are not in the input, so berth cannot tell where a replacement may go; "
                    "add pvc, pv and sc to the dump");
    } else if (g_str_equal(subject, trial->scenario->target)) {
        if (was_troubled)
            return;
        if (stays_short(change) || change->cannot_create)
            report_stuck_rollout(trial, &victim);
        else
            report_rollout_outage(trial, &victim);
    } else if (victim.evidence->preemption) {
        report_preemption(trial, &victim);
    } else if (evidence && trial->scenario->kind != SCENARIO_ROLLOUT && (!was_troubled || goes_down(change)) &&
               !ledger_find(trial->auditor->ledger, RULE_NEVER_SETTLES, subject, "")) {
        judge_disruption(trial, &victim);
    }
}

void harm_check(Auditor *auditor, const Scenario *scenario, const Difference *difference)
{
    Trial trial = {auditor, scenario, difference, &auditor->scratch};
    SPAN_EACH (blockage, difference->blocked) {
        if (blockage->kind == BLOCKED_TERMINATING) /* The node was lost before. */
            continue;
        const char *subject = survey_subject_of(trial.arena, world_catalog(auditor->world), blockage->pod);
        Finding *finding = record(&trial, RULE_DRAIN_HANGS, subject, SEVERITY_ERROR);
        if (finding)
            tell(&trial, finding, "never ends, as its pod cannot be evicted", blockage->reason);
    }
    SPAN_EACH (note, difference->notes) {
        Finding *finding = note->is_bad_news ? record(&trial, RULE_NEVER_SETTLES, note->subject, SEVERITY_ERROR) : NULL;
        if (finding)
            tell(&trial, finding, "sets off a loop", note->message);
    }
    SPAN_EACH (change, difference->workloads) {
        if (goes_down(change) || stays_short(change) || change->cannot_create)
            judge(&trial, change);
    }
}
