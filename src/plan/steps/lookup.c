#include "api/names.h"
#include "base/spelling.h"
#include "plan/intake_identify.h"
#include "plan/steps/verb.h"

enum { NAMES_LISTED = 5 };

typedef struct {
    const Run *run;
    Objects objects;
    GHashTable *seen;
    Faults faults;
    bool has_passed_over, has_failed;
} Search;

const char *lookup_name(Arena *arena, const Object *object)
{
    return arena_printf(arena, "%s \"%s\"", kind_resource(object->kind)->singular, object->name);
}

static const char *list_names(Arena *arena, Objects objects)
{
    const char *text = "";
    SPAN_EACH (object, objects)
        text = arena_printf(arena, "%s%s%s", text, *text ? ", " : "", object_key(arena, *object));
    return text;
}

static const char *hint_for(const Run *run, Kind kind, const char *namespace, const char *name)
{
    Spelling spelling = {.typed = name};
    Objects all = catalog_by_arrival(catalog_all(run->world->catalog, kind), run->arena);
    SPAN_EACH (object, all) {
        if (g_str_equal((*object)->name, name))
            return arena_printf(run->arena, "; did you mean -n %s?", (*object)->namespace);
        if (g_str_equal((*object)->namespace, namespace))
            spelling_consider(&spelling, (*object)->name);
    }
    if (kind == KIND_NODE && schema_resource_named(name) == kind_resource(kind))
        return arena_printf(run->arena, "; write %s %s", run->step->verb->name, run->step->verb->usage);
    if (spelling.best || all.n > NAMES_LISTED)
        return step_suggestion(run->arena, spelling.best);
    return arena_printf(run->arena, "; the input has %s", all.n > 0 ? list_names(run->arena, all) : "none");
}

static const char *place_of(const Run *run, const char *namespace)
{
    return *namespace ? arena_printf(run->arena, " in namespace %s", namespace) : "";
}

const Object *lookup_named(const Run *run, Kind kind, const char *namespace, const char *name)
{
    const Object *object = catalog_find(run->world->catalog, kind, namespace, name);
    if (!object)
        run_fail(run, "%s \"%s\" not found%s%s", kind_resource(kind)->singular, name, place_of(run, namespace),
                 hint_for(run, kind, namespace, name));
    return object;
}

static void keep(Search *search, const Object *object)
{
    if (!g_hash_table_add(search->seen, (Object *)object))
        return;
    arena_defer(search->run->arena, (GDestroyNotify)object_unref, object_ref(object));
    span_append(search->run->arena, search->objects, object);
}

static bool passes_fields(const Step *step, const Object *object)
{
    g_auto(Arena) arena = {0};
    const Value *document = step->fields.n > 0 ? object_document(&arena, object) : NULL;
    SPAN_EACH (test, step->fields) {
        const Value *value = value_at(document, test->path);
        bool is_switch = g_str_equal(test->path, "spec.unschedulable") || g_str_equal(test->path, "spec.hostNetwork");
        const char *text = !is_switch ? value_text(value) : value_bool(value, false) ? "true" : "false";
        if (g_str_equal(text, test->value) == test->is_negated)
            return false;
    }
    return true;
}

/* By name, as the API server lists them. */
static void find_matching(Search *search, Kind kind, const char *namespace)
{
    const Step *step = search->run->step;
    const Catalog *catalog = search->run->world->catalog;
    size_t first = search->objects.n;
    const CatalogList *list = step->options[OPTION_ALL_NAMESPACES]
                                  ? catalog_all(catalog, kind)
                                  : catalog_in_namespace(catalog, kind, symbol_find(namespace));
    CATALOG_EACH (Object, object, list) {
        if (selector_matches(&step->selector, object->labels) && passes_fields(step, object))
            keep(search, object);
    }
    if (search->objects.n > first)
        qsort(search->objects.items + first, search->objects.n - first, sizeof(void *), names_compare_objects);
}

static bool find(Search *search, Reference reference, const char *namespace)
{
    const Run *run = search->run;
    Kind kind = kind_named(reference.resource->kind);
    namespace = reference.resource->namespaced ? namespace : "";
    if (kind == KIND_OTHER) {
        search->has_passed_over = true;
        if (run->step->files.n == 0)
            run_remark(run, "%s have no bearing on where pods run, so berth keeps none, and changes none",
                       reference.resource->plural);
    } else if (!reference.name) {
        find_matching(search, kind, namespace);
    } else if (!run->step->options[OPTION_IGNORE_NOT_FOUND] ||
               catalog_find(run->world->catalog, kind, namespace, reference.name)) {
        const Object *object = lookup_named(run, kind, namespace, reference.name);
        if (object)
            keep(search, object);
        return object;
    }
    return true;
}

static bool find_manifest(void *context, Value *manifest, Arena *arena)
{
    Search *search = context;
    const Resource *resource = intake_identify(manifest, false, arena, &search->faults);
    if (!resource || !apply_selects(search->run, manifest, arena, &search->faults))
        return true;
    const char *namespace = value_text_at(manifest, "metadata.namespace");
    search->has_failed =
        search->has_failed || !find(search, (Reference){resource, value_text_at(manifest, "metadata.name")},
                                    *namespace ? namespace : search->run->step->namespace);
    return !search->has_failed;
}

static bool find_all(Search *search)
{
    const Run *run = search->run;
    if (run->step->files.n > 0) {
        apply_read_files(run, find_manifest, search, &search->faults);
        return !search->has_failed && update_report(run, &search->faults);
    }
    SPAN_EACH (reference, run->step->references) {
        if (!find(search, *reference, run->step->namespace))
            return false;
    }
    return true;
}

/* A key or a value that is close to one in use. */
static const char *meant_label(const Run *run, Kind kind)
{
    Objects all = catalog_by_arrival(catalog_all(run->world->catalog, kind), run->arena);
    SPAN_EACH (requirement, run->step->selector) {
        Spelling key = {.typed = requirement->key};
        Spelling value = {.typed = requirement->op == OP_IN ? requirement->values.items[0] : ""};
        SPAN_EACH (object, all) {
            SPAN_EACH (label, *(*object)->labels) {
                spelling_consider(&key, label->key);
                if (label->key == requirement->key && *value.typed)
                    spelling_consider(&value, label->value);
            }
        }
        if (key.best && key.best != key.typed)
            return key.best;
        if (value.best && value.best != value.typed)
            return arena_printf(run->arena, "%s=%s", key.typed, value.best);
    }
    return NULL;
}

/* kubectl mostly lets this pass. But a step that matches nothing has a typo as a rule, and would be an all-clear. */
static bool explain_nothing(const Run *run)
{
    const Step *step = run->step;
    const Resource *resource = step->references.n > 0 ? step->references.items[0].resource : NULL;
    const char *selector = step->options[step->options[OPTION_SELECTOR] ? OPTION_SELECTOR : OPTION_FIELD_SELECTOR];
    bool is_placed = resource && resource->namespaced && !step->options[OPTION_ALL_NAMESPACES];
    const char *message = arena_printf(
        run->arena, "found no %s%s%s%s%s", resource && step->references.n == 1 ? resource->plural : "objects",
        place_of(run, is_placed ? step->namespace : ""), selector ? " that match " : "", selector ? selector : "",
        step_suggestion(run->arena, resource ? meant_label(run, kind_named(resource->kind)) : NULL));
    if (step->verb != &delete_verb)
        return run_fail(run, "%s", message);
    run_remark(run, "%s", message);
    return true;
}

bool lookup_selected(const Run *run, Objects *objects)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Search search = {.run = run, .seen = seen};
    bool is_sound = find_all(&search);
    faults_clear(&search.faults);
    *objects = search.objects;
    return is_sound && (objects->n > 0 || search.has_passed_over || explain_nothing(run));
}
