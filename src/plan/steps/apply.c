/* kubectl apply -f, by the intake that applies the input itself. */
#include "plan/intake.h"
#include "plan/steps/verb.h"

typedef struct {
    const Run *run;
    Intake *intake;
    Faults *faults;
    size_t n_objects;
} Application;

static bool parse_apply(const Parse *parse, Words arguments)
{
    return parse->step->files.n > 0 ? selection_parse(parse, arguments, NEEDS_NAMES)
                                    : parse_fail(parse, "it needs -f PATH");
}

void apply_read_files(const Run *run, ObjectSink *sink, void *context, Faults *faults)
{
    SPAN_EACH (path, run->step->files) {
        if (!run->files)
            fault_error(faults, NULL, "no file can be read here, so not %s", *path);
        else
            run->files->read(run->files->context, *path, run->step->options[OPTION_RECURSIVE], sink, context, faults);
    }
}

bool apply_selects(const Run *run, const Value *manifest, Arena *arena, Faults *faults)
{
    const char *given = run->step->options[OPTION_NAMESPACE], *own = value_text_at(manifest, "metadata.namespace");
    const Resource *resource = schema_resource(value_text_at(manifest, "apiVersion"), value_text_at(manifest, "kind"));
    if (given && *own && !g_str_equal(given, own) && resource && resource->namespaced) {
        fault_error_at_line(faults, manifest->line, "its namespace is %s, which does not match -n %s", own, given);
        return false;
    }
    const Value *labels = value_at(manifest, "metadata.labels");
    return selector_matches(&run->step->selector, labels_in(arena, value_is(labels, VALUE_MAP) ? labels : NULL));
}

/* What was exported from a server is applied as any manifest is. Only a new node brings its own status. */
static void drop_history(Value *manifest)
{
    static const char *const stamps[] = {"uid",           "resourceVersion",  "generation", "creationTimestamp",
                                         "managedFields", "deletionTimestamp"};
    for (size_t i = 0; i < G_N_ELEMENTS(stamps); i++)
        value_remove(value_get(manifest, "metadata"), stamps[i]);
    if (!value_text_is(value_get(manifest, "kind"), kind_name(KIND_NODE)))
        value_remove(manifest, "status");
}

static bool take_manifest(void *context, Value *manifest, Arena *arena)
{
    Application *application = context;
    if (!apply_selects(application->run, manifest, arena, application->faults))
        return true;
    application->n_objects++;
    drop_history(manifest);
    return intake_add(application->intake, manifest, arena);
}

static void put(void *world, const Object *object)
{
    world_put(world, object);
}

static bool run_apply(const Run *run)
{
    World *world = run->world;
    g_auto(Faults) faults = {0};
    const IntakeHost host = {world->catalog, world->quota, world->now, put, world};
    IntakeOptions options = {
        .namespace = run->step->namespace, .seed = rng_next(&world->rng), .keeps_manifests = true, .host = &host};
    g_autoptr(Intake) intake = intake_new(&options, &faults);
    Application application = {run, intake, &faults};
    apply_read_files(run, take_manifest, &application, &faults);
    intake_finish(intake);
    return update_report(run, &faults) && (application.n_objects > 0 || run_fail(run, "no objects passed to apply"));
}

const StepVerb apply_verb = {"apply", "-f PATH", TAKES_FILES | TAKES(SELECTOR) | TAKES(OVERWRITE), parse_apply,
                             run_apply};
