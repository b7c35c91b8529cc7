/* What the flags of real and of simulated nodes have in common. */
#pragma once
#include "agent/life/life.h"
#include "cli/settings.h"

typedef struct {
    Duration heartbeat;
    Backoff backoff;
} NodeTimings;

extern const Setting node_timing_settings[];
NodeTimings node_timings_read(Settings settings);

/* Puts one item of a flag's list into a node's document. Returns NULL, or what is wrong. */
typedef const char *ItemReader(Arena *arena, Value *node, const char *item);

ItemReader node_read_amount; /* NAME=QUANTITY, into its capacity. */
ItemReader node_read_label;  /* KEY=VALUE */
ItemReader node_read_taint;  /* KEY[=VALUE]:EFFECT */

bool node_list_read(Settings settings, const char *flag, ItemReader *read, Arena *arena, Value *node, GError **error);
