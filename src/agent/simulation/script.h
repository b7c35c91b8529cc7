/* What the containers of a simulated pod do, as its annotations say. It reads no clock. */
#pragma once
#include "agent/runtime.h"
#include "agent/simulation/annotations.h"

#define ANNOTATION_FAIL_PULL ANNOTATION_PREFIX "fail-pull"

/* Each time is counted from the container's start, unless it is the length of a step. */
typedef struct {
    Duration exit_after; /* Or INSTANT_NEVER. */
    int64_t exit_code;
    Duration stop_time, pull_time, probe_time;
    int64_t fails_pull;
    Duration warm_up;
    int64_t failing_probes, broken_probes; /* A bit for each ProbeKind. */
    Duration fail_probe_after;
    int64_t http_status;
    bool has_work; /* It is meant to finish, so a stop cuts it short. */
} Script;

/* Fills one script for each container. Returns the complaints, a line each, or NULL. */
const char *script_read(Arena *arena, const Value *pod, const Recipe *recipe, Script *scripts);

/* What a probe finds in a container of that age. */
Result script_probe(const Script *script, ProbeKind kind, const Probe *probe, Duration age, Arena *arena,
                    const char **output);
