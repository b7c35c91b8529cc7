#include "cli/daemon/scheduler_setup.h"

#include "cli/flags/daemon.h"
#include "cli/input/files.h"
#include "report/faults.h"

/* Who wins, as for kube-scheduler. With a file, that ignores --kubeconfig too, even where it has no other way in. */
typedef enum { FLAG_WINS, FILE_WINS, FILE_ONLY } Precedence;

typedef struct {
    const char *section, *field;
    const Setting *table;
    const char *flag;
    Precedence precedence;
} Twin;

static const Twin twins[] = {
    {"leaderElection", "leaderElect", election_settings, "leader-elect"},
    {"leaderElection", "leaseDuration", election_settings, "leader-elect-lease-duration"},
    {"leaderElection", "renewDeadline", election_settings, "leader-elect-renew-deadline"},
    {"leaderElection", "retryPeriod", election_settings, "leader-elect-retry-period"},
    {"leaderElection", "resourceLock", election_settings, "leader-elect-resource-lock"},
    {"leaderElection", "resourceName", election_settings, "leader-elect-resource-name"},
    {"leaderElection", "resourceNamespace", election_settings, "leader-elect-resource-namespace"},
    {"clientConnection", "kubeconfig", connection_settings, "kubeconfig", FILE_WINS},
    {"clientConnection", "qps", connection_settings, "kube-api-qps", FILE_ONLY},
    {"clientConnection", "burst", connection_settings, "kube-api-burst", FILE_ONLY},
    {"clientConnection", "contentType", connection_settings, "kube-api-content-type", FILE_ONLY},
};

/* Empty for a value that stands for the default. */
static const char *as_flag_text(Arena *arena, const Value *value)
{
    Duration duration;
    if (value_is(value, VALUE_BOOL))
        return value->boolean ? "true" : "false";
    if (value_is(value, VALUE_INT))
        return arena_printf(arena, "%" G_GINT64_FORMAT, value->integer);
    if (value_is(value, VALUE_FLOAT))
        return g_ascii_dtostr(arena_take(arena, G_ASCII_DTOSTR_BUF_SIZE), G_ASCII_DTOSTR_BUF_SIZE, value->real);
    return duration_parse(value_text(value), &duration) && duration == 0 ? "" : arena_strdup(arena, value_text(value));
}

static void work_in(SchedulerSetup *setup, const Twin *twin, const Field *root)
{
    const Field *field = FIELD(FIELD(root, twin->section), twin->field);
    const char *text = as_flag_text(&setup->arena, field->value);
    bool has_flag = settings_have(setup->settings, twin->flag);
    if (has_flag && twin->precedence == FLAG_WINS)
        return;
    if (!*text && twin->precedence != FILE_ONLY)
        return;
    text = *text ? text : "0";
    if (has_flag && !g_str_equal(text, settings_text(setup->settings, twin->flag, "")))
        fault_warning(&setup->faults, field, "this counts, and --%s is ignored", twin->flag);
    const Setting *setting = twin->table;
    while (!g_str_equal(setting->name, twin->flag))
        setting++;
    g_autoptr(GError) error = NULL;
    if (!settings_add(&setup->arena, &setup->settings, setting, text, &error))
        fault_error(&setup->faults, field, "as a flag, %s", error->message);
}

static bool take_config(void *context, Value *document, G_GNUC_UNUSED Arena *arena)
{
    SchedulerSetup *setup = context;
    if (setup->config) {
        fault_error_at_line(&setup->faults, document->line, "--config takes one document, and this is a second");
        return false;
    }
    setup->config = scheduler_config_new(document, &setup->faults);
    if (!setup->config)
        return false;
    const Field root = {.value = document};
    if (setup->config->has_extenders)
        fault_error(&setup->faults, FIELD(&root, "extenders"), "berth calls no extenders, and would overrule them");
    for (size_t i = 0; i < G_N_ELEMENTS(twins); i++)
        work_in(setup, &twins[i], &root);
    return true;
}

static void read_file(SchedulerSetup *setup, const char *path)
{
    if (settings_have(setup->settings, "scheduler-name"))
        fault_error(&setup->faults, NULL, "with --config, the names are those of its profiles: drop --scheduler-name");
    else if (files_read(&(FileOptions){.paths = &path, .n_paths = 1}, take_config, setup, &setup->faults) &&
             !setup->config)
        fault_error(&setup->faults, NULL, "--config: %s holds no KubeSchedulerConfiguration", path);
}

static void make_default(SchedulerSetup *setup, const char *usual_name)
{
    Arena *arena = &setup->arena;
    Value *document = value_new(arena, VALUE_MAP), *profile = value_new(arena, VALUE_MAP);
    value_set_text(arena, document, "apiVersion", "kubescheduler.config.k8s.io/v1");
    value_set_text(arena, document, "kind", "KubeSchedulerConfiguration");
    value_set_text(arena, profile, "schedulerName", settings_text(setup->settings, "scheduler-name", usual_name));
    value_append(value_ensure(arena, document, "profiles", VALUE_LIST), profile);
    setup->config = scheduler_config_new(document, &setup->faults);
}

/* Whoever holds kube-system/kube-scheduler stops kube-scheduler, and so must do its work. */
static const char *choose_lease(SchedulerSetup *setup)
{
    const char *namespace = settings_text(setup->settings, "leader-elect-resource-namespace", "kube-system");
    bool stands_in = scheduler_config_profile(setup->config, symbol_in(&setup->arena, "default-scheduler"));
    bool is_copied_from_upstream = settings_have(setup->settings, "config") && !g_str_equal(namespace, "kube-system");
    return stands_in || is_copied_from_upstream ? "kube-scheduler" : setup->config->profiles.items[0].name;
}

bool scheduler_setup_read(SchedulerSetup *setup, Settings flags, const char *usual_name, Console *console)
{
    SPAN_EACH (flag, flags)
        span_append(&setup->arena, setup->settings, *flag);
    const char *path = settings_text(flags, "config", "");
    if (*path)
        read_file(setup, path);
    else
        make_default(setup, usual_name);
    faults_print(&console->err, &setup->faults);
    page_flush(&console->err);
    if (setup->faults.errors.n > 0)
        return false;
    setup->usual_lease = choose_lease(setup);
    return true;
}

void scheduler_setup_clear(SchedulerSetup *setup)
{
    scheduler_config_free(setup->config);
    faults_clear(&setup->faults);
    arena_clear(&setup->arena);
}
