/* What makes pods, and what sets their number. */
#include "server/tables/column.h"

static Value *shows_containers(const Cell *cell)
{
    return words_join(cell, words_of_each(cell, cell->value, "name"), ",");
}

static Value *shows_images(const Cell *cell)
{
    return words_join(cell, words_of_each(cell, cell->value, "image"), ",");
}

static Value *shows_ready_replicas(const Cell *cell)
{
    return cell_printf(cell, "%d/%d", (int)value_int(cell->value, 0), (int)cell_int_at(cell, "spec.replicas"));
}

static Value *shows_job_status(const Cell *cell)
{
    static const char *const ends[] = {"Complete", "Failed"};
    static const char *const pauses[] = {"Suspended", "FailureTarget", "SuccessCriteriaMet"};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        if (cell_condition_holds(cell, ends[i]))
            return cell_text(cell, ends[i]);
    }
    if (cell_is_terminating(cell))
        return cell_text(cell, "Terminating");
    for (size_t i = 0; i < G_N_ELEMENTS(pauses); i++) {
        if (cell_condition_holds(cell, pauses[i]))
            return cell_text(cell, pauses[i]);
    }
    return NULL;
}

static Value *shows_completions(const Cell *cell)
{
    int done = (int)cell_int_at(cell, "status.succeeded"), parallelism = (int)cell_int_at(cell, "spec.parallelism");
    if (!cell->value && parallelism > 1)
        return cell_printf(cell, "%d/1 of %d", done, parallelism);
    return cell_printf(cell, "%d/%d", done, (int)value_int(cell->value, 1));
}

static Value *shows_job_duration(const Cell *cell)
{
    const Value *end = value_at(cell->object, "status.completionTime");
    return shows_age(&(Cell){cell->arena, cell->object, cell->value, end ? value_instant(end) : cell->now});
}

static Value *shows_suspension(const Cell *cell)
{
    return cell->value ? cell_text(cell, value_bool(cell->value, false) ? "True" : "False") : NULL;
}

static Value *shows_controller(const Cell *cell)
{
    VALUE_EACH (owner, cell->value) {
        if (!value_bool(value_get(owner, "controller"), false))
            continue;
        const char *version = value_text_at(owner, "apiVersion"), *slash = strchr(version, '/');
        g_autofree char *kind = g_ascii_strdown(value_text_at(owner, "kind"), -1);
        return cell_printf(cell, "%s%s%.*s/%s", kind, slash ? "." : "", slash ? (int)(slash - version) : 0, version,
                           value_text_at(owner, "name"));
    }
    return NULL;
}

static Value *shows_scale_target(const Cell *cell)
{
    return cell_printf(cell, "%s/%s", value_text_at(cell->value, "kind"), value_text_at(cell->value, "name"));
}

static const char *reading(const Cell *cell, const Value *value, const char *blank)
{
    if (value_is(value, VALUE_INT))
        return arena_printf(cell->arena, "%d%%", (int)value->integer);
    return value ? value_text(value) : blank;
}

/* A metric keeps its source under its type's name, with a small first letter. */
static void add_metric(const Cell *cell, Words *words, const Value *metric, const Value *status)
{
    char *key = arena_strdup(cell->arena, value_text_at(metric, "type"));
    *key = g_ascii_tolower(*key);
    const Value *source = value_get(metric, key), *target = value_get(source, "target");
    const char *name = value_text_at(source, "name");
    bool is_average = value_get(target, "averageValue");
    const char *measure = is_average ? "averageValue" : *name ? "averageUtilization" : "value";
    const Value *current = value_get(value_get(value_get(status, key), "current"), measure);
    words_add(cell, words, "%s%s%s/%s%s", name, *name ? ": " : "", reading(cell, current, UNKNOWN),
              reading(cell, value_get(target, measure), "<auto>"),
              is_average && !*name && !g_str_equal(key, "pods") ? " (avg)" : "");
}

static Value *shows_targets(const Cell *cell)
{
    if (value_is(cell->value, VALUE_INT))
        return cell_printf(cell, "cpu: %s/%s",
                           reading(cell, value_at(cell->object, "status.currentCPUUtilizationPercentage"), UNKNOWN),
                           reading(cell, cell->value, ""));
    Words words = {0};
    const Value *status = value_first(value_at(cell->object, "status.currentMetrics"));
    VALUE_EACH (metric, cell->value) {
        add_metric(cell, &words, metric, status);
        status = status ? status->next : NULL;
    }
    return words_abridge(cell, words, ", ", 2);
}

#define COUNT(name, path, description) \
    { \
        name, path, shows_number, "", description, "integer" \
    }
#define CONTAINERS(template, ...) \
    {"Containers", template ".spec.containers", shows_containers, "", "The containers of each pod.", __VA_ARGS__}, \
    { \
        "Images", template ".spec.containers", shows_images, "", "Their images.", __VA_ARGS__ \
    }
#define SELECTOR(path, shows) \
    { \
        "Selector", path, shows, NONE, "Which pods are its own.", WIDE \
    }
#define READY_REPLICAS \
    { \
        "Ready", "status.readyReplicas", shows_ready_replicas, "", "Ready pods, of those wanted." \
    }
#define REPLICA_COUNTS \
    COUNT("Desired", "spec.replicas", "Pods wanted."), COUNT("Current", "status.replicas", "Pods that exist."), \
        COUNT("Ready", "status.readyReplicas", "Pods that are ready.")

static const Column deployment[] = {
    NAME_COLUMN,
    READY_REPLICAS,
    {"Up-to-date", "status.updatedReplicas", shows_number, "", "Pods made from the current template."},
    {"Available", "status.availableReplicas", shows_number, "", "Pods that have been ready for long enough."},
    AGE_COLUMN,
    CONTAINERS("spec.template", WIDE),
    SELECTOR("spec.selector", shows_selector),
    {0},
};

static const Column daemon_set[] = {
    NAME_COLUMN,
    COUNT("Desired", "status.desiredNumberScheduled", "Nodes that should run the pod."),
    COUNT("Current", "status.currentNumberScheduled", "Those of them that do."),
    COUNT("Ready", "status.numberReady", "Those where it is ready."),
    COUNT("Up-to-date", "status.updatedNumberScheduled", "Those where it has the current template."),
    COUNT("Available", "status.numberAvailable", "Those where it has been ready for long enough."),
    {"Node Selector", "spec.template.spec.nodeSelector", shows_labels, NONE, "Labels that a node must have."},
    AGE_COLUMN,
    CONTAINERS("spec.template", WIDE),
    SELECTOR("spec.selector", shows_selector),
    {0},
};

static const Column job[] = {
    NAME_COLUMN,
    {"Status", "", shows_job_status, "Running", "Where the job stands."},
    {"Completions", "spec.completions", shows_completions, "", "Pods that succeeded, of those needed."},
    {"Duration", "status.startTime", shows_job_duration, "", "How long it has run."},
    AGE_COLUMN,
    CONTAINERS("spec.template", WIDE),
    SELECTOR("spec.selector", shows_selector),
    {0},
};

static const Column cron_job[] = {
    NAME_COLUMN,
    {"Schedule", "spec.schedule", NULL, "", "When jobs start, as in a crontab."},
    {"Timezone", "spec.timeZone", NULL, NONE, "The zone that the schedule is read in."},
    {"Suspend", "spec.suspend", shows_suspension, UNSET, "Whether new jobs are held back.", "boolean"},
    {"Active", "status.active", shows_count, "", "Jobs that are running.", "integer"},
    {"Last Schedule", "status.lastScheduleTime", shows_age, NONE, "How long ago a job was last due."},
    AGE_COLUMN,
    CONTAINERS("spec.jobTemplate.spec.template", WIDE),
    SELECTOR("spec.jobTemplate.spec.selector", shows_selector),
    {0},
};

static const Column autoscaler[] = {
    NAME_COLUMN,
    {"Reference", "spec.scaleTargetRef", shows_scale_target, "", "The workload that it scales."},
    {"Targets", "spec.metrics|spec.targetCPUUtilizationPercentage", shows_targets, NONE, "Each metric, and its goal."},
    {"MinPods", "spec.minReplicas", shows_as_text, UNSET, "The fewest replicas."},
    {"MaxPods", "spec.maxReplicas", shows_number, "", "The most replicas."},
    {"Replicas", "status.currentReplicas", shows_number, "", "Replicas when it last looked."},
    AGE_COLUMN,
    {0},
};

static const Column budget[] = {
    NAME_COLUMN,
    {"Min Available", "spec.minAvailable", shows_as_text, "N/A", "Pods that must stay."},
    {"Max Unavailable", "spec.maxUnavailable", shows_as_text, "N/A", "Pods that may be down."},
    COUNT("Allowed Disruptions", "status.disruptionsAllowed", "Pods that may be evicted now."),
    AGE_COLUMN,
    {0},
};

const Layout workload_layouts[] = {
    {"Deployment", deployment},
    {"DaemonSet", daemon_set},
    {"Job", job},
    {"CronJob", cron_job},
    {"HorizontalPodAutoscaler", autoscaler},
    {"PodDisruptionBudget", budget},
    {"StatefulSet", COLUMNS(NAME_COLUMN, READY_REPLICAS, AGE_COLUMN, CONTAINERS("spec.template", WIDE))},
    {"ReplicaSet", COLUMNS(NAME_COLUMN, REPLICA_COUNTS, AGE_COLUMN, CONTAINERS("spec.template", WIDE),
                           SELECTOR("spec.selector", shows_selector))},
    {"ReplicationController", COLUMNS(NAME_COLUMN, REPLICA_COUNTS, AGE_COLUMN, CONTAINERS("spec.template", WIDE),
                                      SELECTOR("spec.selector", shows_labels))},
    {"Scale", COLUMNS({"Name", "metadata.name", NULL, "", "The workload's name."},
                      {"Desired", "spec.replicas", shows_number, "", "How many pods it should have.", "integer"},
                      {"Available", "status.replicas", shows_number, "", "How many it has.", "integer"}, AGE_COLUMN)},
    {"PodTemplate", COLUMNS(NAME_COLUMN, CONTAINERS("template", NULL),
                            {"Pod Labels", "template.metadata.labels", shows_labels, NONE, "The labels of each pod."})},
    {"ControllerRevision",
     COLUMNS(NAME_COLUMN, {"Controller", "metadata.ownerReferences", shows_controller, NONE, "Whose history it is."},
             {"Revision", "revision", shows_number, "", "Its place in that history."}, AGE_COLUMN)},
    {0},
};
