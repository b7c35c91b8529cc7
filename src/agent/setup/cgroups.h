/* The cgroups above those of containers, in either version: ROOT/kubepods[/burstable|/besteffort]/podUID.
 * With systemd's driver containers go straight into the slice of their class, and nothing is made here. */
#pragma once
#include "agent/setup/allowance.h"

/* Notes in site what the kernel has. */
void cgroups_survey(Site *site);

/* Weighs all pods against the rest of the machine, and the classes against each other. */
bool cgroups_balance(const Site *site, int64_t burstable_millicores, GError **error);

/* As the runtime takes it. */
const char *cgroups_parent_of(const Subject *pod);

bool cgroups_make(const Subject *pod, Allowance allowance, GError **error);

/* Kills the processes in it, which the runtime has lost. It fails until they have ended. */
bool cgroups_remove(const Site *site, const char *uid, GError **error);
