#include "plan/audit/auditor.h"
#include "plan/audit/mistakes.h"
#include "plan/step.h"

/* Before anything runs, since settling deletes some of the evidence, such as a pod on a missing node. */
static void check_input(const Catalog *catalog, const PodManifests *manifests, Ledger *ledger)
{
    g_autoptr(Survey) survey = survey_new(catalog, manifests, ledger);
    typos_check(survey);
    SPAN_EACH (template, survey->templates) {
        placement_check(survey, template);
        probes_check(survey, template);
    }
}

/* The step is run from its text, so that what a finding prints is what was tried. */
static void try_scenario(Auditor *auditor, const Scenario *scenario)
{
    Arena *arena = &auditor->scratch;
    Audit *audit = auditor->ledger->audit;
    g_autoptr(GError) error = NULL;
    world_mark(auditor->world);
    const Step *step = step_parse(arena, scenario->step, "default", &error);
    if (step && step_run(auditor->world, step, NULL, &error)) {
        harm_check(auditor, scenario, difference_since_mark(auditor->world, arena));
        audit->scenarios++;
        audit->scenarios_of[scenario->kind]++;
    } else {
        ledger_note(auditor->ledger, "",
                    arena_printf(arena, "%s could not be tried: %s", scenario_event(arena, scenario), error->message));
    }
    arena_reset(arena);
    world_undo(auditor->world);
}

static void check_futures(World *world, const Outcome *outcome, const AuditOptions *options, Ledger *ledger)
{
    g_autoptr(GHashTable) troubled = g_hash_table_new(g_str_hash, g_str_equal);
    Auditor auditor = {world, ledger, troubled};
    present_check(&auditor, outcome);
    Scenarios scenarios = scenarios_list(world_catalog(world), ledger);
    for (size_t i = 0; i < scenarios.n; i++) {
        try_scenario(&auditor, &scenarios.items[i]);
        if (options->on_progress)
            options->on_progress(options->context, i + 1, scenarios.n);
    }
    arena_clear(&auditor.scratch);
}

const Audit *audit_run(World *world, const AuditOptions *options, Arena *arena, GError **error)
{
    g_auto(Ledger) ledger = ledger_new(arena);
    check_input(world_catalog(world), options->pod_manifests, &ledger);
    world_settle(world);
    g_auto(Arena) scratch = {0};
    const Outcome *outcome = outcome_new(world, &scratch, error);
    if (!outcome)
        return NULL;
    budgets_check(world_catalog(world), &ledger);
    if (outcome->nodes.n > 0)
        check_futures(world, outcome, options, &ledger);
    else
        ledger_note(&ledger, "",
                    "the input has no nodes, so no scenario was tried and no rule about nodes was checked");
    return ledger_close(&ledger, options->ignore);
}
