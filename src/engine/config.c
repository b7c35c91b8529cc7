#include "engine/config.h"

#include "doc/decode.h"
#include "engine/config_parts.h"

#define CONFIG_KIND "KubeSchedulerConfiguration"

int64_t config_number(const Field *field, int64_t fallback, int64_t least, int64_t most, Faults *faults)
{
    int64_t number = value_int(field->value, fallback);
    if (number >= least && number <= most)
        return number;
    if (least == most)
        fault_error(faults, field, "must be %" G_GINT64_FORMAT, least);
    else if (most >= INT32_MAX)
        fault_error(faults, field, "must be at least %" G_GINT64_FORMAT, least);
    else
        fault_error(faults, field, "must be from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, least, most);
    return CLAMP(number, least, most);
}

Duration config_seconds(int64_t seconds)
{
    return MIN(seconds, INT32_MAX) * INSTANT_SECOND;
}

static bool check_type(const Field *root, Faults *faults)
{
    const Field *kind = FIELD(root, "kind"), *api_version = FIELD(root, "apiVersion");
    const char *version = value_text(api_version->value);
    if (!value_text_is(kind->value, CONFIG_KIND))
        fault_error(faults, kind, "must be `" CONFIG_KIND "`");
    else if (g_str_has_prefix(version, CONFIG_API_VERSION "beta") ||
             g_str_has_prefix(version, CONFIG_API_VERSION "alpha"))
        fault_error(faults, api_version, "%s was removed from kube-scheduler: use " CONFIG_API_VERSION, version);
    else if (!g_str_equal(version, CONFIG_API_VERSION))
        fault_error(faults, api_version, "must be `" CONFIG_API_VERSION "`");
    else
        return true;
    return false;
}

/* They change how fast kube-scheduler works, and not what it would decide on seeing every node. */
static void read_tuning(SchedulerConfig *config, const Field *root, Faults *faults)
{
    config_number(FIELD(root, "parallelism"), 1, 1, INT32_MAX, faults);
    config_number(FIELD(root, "percentageOfNodesToScore"), 0, 0, 100, faults);
    int64_t first_backoff = config_number(FIELD(root, "podInitialBackoffSeconds"), 1, 1, INT64_MAX, faults);
    config->first_backoff = config_seconds(first_backoff);
    config->longest_backoff =
        config_seconds(config_number(FIELD(root, "podMaxBackoffSeconds"), 10, first_backoff, INT64_MAX, faults));
}

static void read_profile(SchedulerConfig *config, const Field *field, bool is_alone, Faults *faults)
{
    const Field *name = FIELD(field, "schedulerName");
    Profile profile = {
        .name = symbol_in(&config->arena, is_alone && !name->value ? "default-scheduler" : value_text(name->value)),
    };
    if (!*profile.name)
        fault_error(faults, name, "required, unless there is only one profile");
    else if (scheduler_config_profile(config, profile.name))
        fault_error(faults, name, "an earlier profile is named `%s` too", profile.name);
    config_number(FIELD(field, "percentageOfNodesToScore"), 0, 0, 100, faults);
    config_read_plugins(&config->arena, &profile, FIELD(field, "plugins"), faults);
    config_read_args(&config->arena, &profile, FIELD(field, "pluginConfig"), faults);
    span_append(&config->arena, config->profiles, profile);
}

/* Adds to *ignored the resources that the extender takes off NodeResourcesFit's hands. */
static void read_extender(SchedulerConfig *config, const Field *extender, Symbols *ignored, Faults *faults)
{
    Arena *arena = &config->arena;
    const Field *resources = FIELD(extender, "managedResources");
    config->has_extenders = true;
    config->extends_every_pod |= !resources->value;
    if (value_get(extender->value, "prioritizeVerb"))
        config_number(FIELD(extender, "weight"), 0, 1, INT64_MAX, faults);
    FIELD_EACH (resource, resources) {
        const Field *field = FIELD(&resource, "name");
        Symbol name = symbol_in(arena, value_text(field->value));
        if (!resource_is_extended(name))
            fault_error(faults, field, "must be an extended resource, such as example.com/gpu");
        else if (symbols_contain(config->extended_resources, name))
            fault_error(faults, field, "%s is managed twice", name);
        span_append(arena, config->extended_resources, name);
        if (value_bool(value_get(resource.value, "ignoredByScheduler"), false))
            span_append(arena, *ignored, name);
    }
}

static void read_extenders(SchedulerConfig *config, const Field *extenders, Faults *faults)
{
    Symbols ignored = {0};
    size_t n_binders = 0;
    FIELD_EACH (extender, extenders) {
        read_extender(config, &extender, &ignored, faults);
        if (value_get(extender.value, "bindVerb") && ++n_binders > 1)
            fault_error(faults, FIELD(&extender, "bindVerb"), "only one extender can bind");
    }
    /* kube-scheduler puts these in place of a profile's own, not beside them. */
    for (size_t i = 0; i < config->profiles.n && ignored.n > 0; i++)
        config->profiles.items[i].fit.ignored_resources = ignored;
}

static void read_config(SchedulerConfig *config, const Value *document, Faults *faults)
{
    Arena *arena = &config->arena;
    const Field root = {.value = value_copy(arena, document)};
    if (document && !check_type(&root, faults))
        return;
    if (document)
        decode_part(arena, schema_message("scheduler.v1." CONFIG_KIND), &root, DECODE_STRICT, faults);
    read_tuning(config, &root, faults);
    const Field *profiles = FIELD(&root, "profiles");
    bool is_alone = value_count(profiles->value) == 1;
    FIELD_EACH (profile, profiles)
        read_profile(config, &profile, is_alone, faults);
    if (!profiles->value)
        read_profile(config, &(Field){0}, true, faults);
    read_extenders(config, FIELD(&root, "extenders"), faults);
}

SchedulerConfig *scheduler_config_new(const Value *document, Faults *faults)
{
    g_auto(Faults) unheard = {0};
    faults = faults ? faults : &unheard;
    size_t n_errors = faults->errors.n;
    g_autoptr(SchedulerConfig) config = g_new0(SchedulerConfig, 1);
    read_config(config, document, faults);
    return faults->errors.n == n_errors ? g_steal_pointer(&config) : NULL;
}

void scheduler_config_free(SchedulerConfig *config)
{
    if (!config)
        return;
    arena_clear(&config->arena);
    g_free(config);
}

const Profile *scheduler_config_profile(const SchedulerConfig *config, Symbol scheduler_name)
{
    SPAN_EACH (profile, config->profiles) {
        if (profile->name == scheduler_name)
            return profile;
    }
    return NULL;
}
