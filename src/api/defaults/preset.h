/* The vocabulary in which defaults are written: a table for each message, applied row by row. */
#pragma once
#include "doc/value.h"

typedef void PresetStep(Arena *arena, Value *value);

typedef struct Preset {
    const char *key; /* NULL ends a table. */
    enum { PRESET_TEXT, PRESET_INT, PRESET_BOOL, PRESET_WITHIN, PRESET_ENSURE, PRESET_STEP, PRESET_DROP } action;
    const char *text;
    int64_t number;
    const struct Preset *inner;
    PresetStep *step;
} Preset;

/* The value of an absent member. */
#define TEXT(value) PRESET_TEXT, .text = (value)
#define INT(value) PRESET_INT, .number = (value)
#define BOOL(value) PRESET_BOOL, .number = (value)

/* Applies a table to a member that is present, or to each of its items. ENSURE first makes an absent one. */
#define WITHIN(table) PRESET_WITHIN, .inner = (table)
#define ENSURE(table) PRESET_ENSURE, .inner = (table)

/* Calls a function on a member that is present. */
#define STEP(function) PRESET_STEP, .step = (function)
#define DROP PRESET_DROP

/* As a key: the map that the table describes. */
#define ITSELF ""

#define PRESETS(...) ((const Preset[]){__VA_ARGS__, {0}})

/* value is a map, or a list of maps. Either argument may be NULL. */
void presets_apply(Arena *arena, const Preset *presets, Value *value);

/* Gives map a copy of each member of source that it lacks. The map under key is made only if needed. */
void preset_fill(Arena *arena, Value *parent, const char *key, const Value *source);

/* The server keeps the amounts of a resource list to a thousandth, rounded up. */
void preset_round_amounts(Arena *arena, Value *resource_list);

/* The tables, by the file that holds them. */
extern const Preset requirements_presets[], template_presets[], pod_presets[];
extern const Preset pod_volume_presets[], field_source_presets[], claim_presets[], volume_presets[],
    storage_class_presets[], csi_driver_presets[], attachment_presets[];
extern const Preset replication_controller_presets[], replica_set_presets[], deployment_presets[],
    stateful_set_presets[], daemon_set_presets[], job_presets[], cron_job_presets[], autoscaler_presets[];
extern const Preset service_presets[], sent_service_presets[], service_status_presets[], network_policy_presets[];
extern const Preset namespace_presets[], node_presets[], priority_class_presets[], limit_range_presets[],
    quota_presets[], secret_presets[], role_binding_presets[];
extern const Preset validating_webhook_presets[], mutating_webhook_presets[], admission_policy_presets[],
    policy_binding_presets[], api_service_presets[], resource_claim_presets[], flow_schema_presets[],
    priority_level_presets[];
