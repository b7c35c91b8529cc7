/* What berth asks the kernel's packet filter directly: whether its rules are still there, and which flows it tracks. */
#pragma once
#include "agent/network/ruleset.h"

/* Changes whenever anyone changes any rule. */
uint32_t netfilter_generation(void);

/* Of berth's table. */
size_t netfilter_count_rules(void);

/* Forgets the flows that ruleset_outdates. Returns 0 or an errno. */
int netfilter_forget_flows(const Ruleset *before, const Ruleset *after);
