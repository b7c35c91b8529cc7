/* Keeps status.hard and status.used of each ResourceQuota.
 *
 * An API server adds to status.used as it admits an object, before the catalog can have that. So a figure is lowered
 * only when something has gone or the quota is new, and every few minutes for what was admitted and never stored. */
#include "control/policy/quota_status.h"

#include "api/names.h"
#include "api/usage.h"
#include "control/controller.h"
#include "control/documents.h"

#define RECOUNT_PERIOD (300 * INSTANT_SECOND)
#define REST_FOR_EACH_OBJECT 20

static void book(Totals *lines, const Usage *usage, const Value *spec, int64_t times)
{
    if (!usage_in_scope(usage, spec))
        return;
    SPAN_EACH (line, *lines) {
        Quantity amount = usage_get(usage, line->name);
        if (line->quantity.nanos == 0)
            line->quantity.format = amount.format;
        line->quantity.nanos += times * amount.nanos;
    }
}

/* One that is still there when its grace period has ended is charged no longer. */
static bool is_charged(Pass *pass, const Pod *pod)
{
    return pod_uses_quota(pod) &&
           !(pod->meta.deleted && pass_has_reached(pass, instant_after(pod->meta.deleted, pod->spec->grace_seconds)));
}

static void book_replicas(Totals *lines, const Value *spec, const Pod *model, int64_t times)
{
    if (times == 0)
        return;
    g_auto(Arena) scratch = {0};
    Usage usage = usage_of(&scratch, &model->meta);
    book(lines, &usage, spec, times);
}

/* Replicas share a spec, and are booked together. */
static void book_pods(Pass *pass, Totals *lines, const Value *spec, const CatalogList *pods)
{
    Pod model = {0};
    int64_t times = 0;
    CATALOG_EACH (Pod, pod, pods) {
        bool lingers = !is_charged(pass, pod);
        if (pod->spec != model.spec || lingers != model.lingers) {
            book_replicas(lines, spec, &model, times);
            model = *pod;
            model.lingers = lingers;
            times = 0;
        }
        times++;
    }
    book_replicas(lines, spec, &model, times);
}

static void book_objects(Totals *lines, const Value *spec, const CatalogList *objects)
{
    g_auto(Arena) scratch = {0};
    CATALOG_EACH (Object, object, objects) {
        Usage usage = usage_of(&scratch, object);
        book(lines, &usage, spec, 1);
        arena_reset(&scratch);
    }
}

static bool is_booked_whole(const Resource *resource)
{
    Kind kind = kind_named(resource->kind);
    return kind == KIND_POD || kind == KIND_CLAIM || kind == KIND_SERVICE;
}

/* The resource whose objects a line of spec.hard counts, or NULL. */
static const Resource *counted_by(Arena *arena, const char *name)
{
    RESOURCE_EACH (resource) {
        if (!resource->namespaced || !strstr(name, resource->plural) || !inventory_follows(resource))
            continue;
        const char *full = arena_printf(arena, "count/%s", resource_full_name(arena, resource));
        if (g_str_equal(name, full) || g_str_equal(name, resource->plural))
            return resource;
    }
    return NULL;
}

static bool is_countable(Arena *arena, const char *name)
{
    if (g_str_has_prefix(name, "count/"))
        return counted_by(arena, name);
    return !strchr(name, '/') || g_str_has_prefix(name, "requests.") || strstr(name, ".storageclass.storage.k8s.io/");
}

static Totals count_use(Pass *pass, const Object *quota, const Value *spec)
{
    Totals lines = {0};
    VALUE_EACH (limit, value_get(spec, "hard")) {
        if (!is_countable(pass->arena, limit->key))
            continue;
        const Resource *resource = counted_by(pass->arena, limit->key);
        size_t n = resource && !is_booked_whole(resource)
                       ? inventory_count(pass->control->inventory, resource, quota->namespace)
                       : 0;
        span_append(pass->arena, lines, (Total){limit->key, {(Nanos)n * NANOS_PER_UNIT}});
    }
    const CatalogList *pods = catalog_in_namespace(pass->catalog, KIND_POD, quota->namespace);
    const CatalogList *claims = catalog_in_namespace(pass->catalog, KIND_CLAIM, quota->namespace);
    const CatalogList *services = catalog_in_namespace(pass->catalog, KIND_SERVICE, quota->namespace);
    book_pods(pass, &lines, spec, pods);
    book_objects(&lines, spec, claims);
    book_objects(&lines, spec, services);
    pass_rest(pass, pods->n + claims->n + services->n, REST_FOR_EACH_OBJECT);
    return lines;
}

/* What it cannot count keeps the figure that it has. */
static Value *wanted_use(Arena *arena, Totals lines, const Value *hard, const Value *used, bool may_lower)
{
    Value *wanted = value_new(arena, VALUE_MAP);
    VALUE_EACH (figure, used) {
        if (value_get(hard, figure->key))
            value_add(wanted, figure->key, value_alias(arena, figure));
    }
    SPAN_EACH (line, lines) {
        const Value *figure = value_get(used, line->name);
        Nanos excess = quantity_of(figure).nanos - line->quantity.nanos;
        if (!figure || excess < 0 || (excess > 0 && may_lower))
            value_set_text(arena, wanted, line->name, quantity_format(arena, line->quantity));
    }
    return wanted;
}

static void reconcile(Pass *pass, const Object *quota)
{
    Memory *memory = pass->memory;
    if (!quota)
        *memory = (Memory){0};
    if (!quota || !pass->control->inventory || !pass_has_rested(pass))
        return;
    Arena *arena = pass->arena;
    const Value *document = object_document(arena, quota), *hard = value_at(document, "spec.hard");
    const Value *used = value_at(document, "status.used");
    Instant *recount = &memory->next_look;
    bool may_lower = pass_has_reached(pass, *recount);
    Totals lines = count_use(pass, quota, value_get(document, "spec"));
    Value *new_hard = document_map_patch(arena, value_at(document, "status.hard"), hard);
    Value *new_used = document_map_patch(arena, used, wanted_use(arena, lines, hard, used, may_lower));
    if (new_hard->first || new_used->first) {
        Value *status = pass_patch_status(pass, quota);
        value_set(status, "hard", new_hard);
        value_set(status, "used", new_used);
    } else if (may_lower) {
        *recount = pass->now + RECOUNT_PERIOD;
        pass_has_reached(pass, *recount);
    }
}

void control_recount(Control *control, const char *namespace, bool has_fallen)
{
    if (control->counts[KIND_RESOURCE_QUOTA] == 0)
        return;
    CATALOG_EACH (Object, quota, catalog_in_namespace(control->catalog, KIND_RESOURCE_QUOTA, symbol_find(namespace))) {
        Memory *memory = agenda_recall(control->agenda, key_of(quota));
        if (has_fallen)
            memory->next_look = INSTANT_UNSET;
    }
}

void control_use_inventory(Control *control, const Inventory *inventory)
{
    control->inventory = inventory;
    CATALOG_EACH (Object, quota, catalog_all(control->catalog, KIND_RESOURCE_QUOTA))
        agenda_mark(control->agenda, key_of(quota));
}

static bool uses_the_same(const Object *before, const Object *after)
{
    if (before->kind != KIND_POD)
        return false;
    const Pod *a = (const Pod *)before, *b = (const Pod *)after;
    return a->spec == b->spec && pod_uses_quota(a) == pod_uses_quota(b) && before->deleted == after->deleted;
}

static void observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind == KIND_RESOURCE_QUOTA)
        agenda_mark(control->agenda, key_of(object));
    else if (!before || !after || !uses_the_same(before, after))
        control_recount(control, object->namespace, before);
}

const Controller quota_controller = {
    KIND_RESOURCE_QUOTA,
    reconcile,
    observe,
    WATCH(KIND_RESOURCE_QUOTA) | WATCH(KIND_POD) | WATCH(KIND_CLAIM) | WATCH(KIND_SERVICE),
};
