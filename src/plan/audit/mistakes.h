/* Mistakes that Kubernetes accepts in silence. Each family has a file. */
#pragma once
#include "plan/audit/survey.h"

/* typos.c: taints and tolerations that just miss each other. */
void typos_check(Survey *survey);

/* placement.c: rules that do not do what they seem to. */
void placement_check(Survey *survey, const Template *template);

/* probes.c. A spec need not have its defaults. */
void probes_check(Survey *survey, const Template *template);
bool probes_fire_early(const Value *spec);

/* budgets.c. The catalog has settled, so each budget has its pods and its status. */
void budgets_check(const Catalog *catalog, Ledger *ledger);
