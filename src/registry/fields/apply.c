/* Server-side apply: merge the configuration, drop what its manager no longer wants, and refuse to change what others
 * own. */
#include "doc/reader.h"
#include "registry/fields/merge.h"
#include "registry/fields/owners.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

enum { MOST_ANNOTATION_BYTES = 256 * 1024 };

static Value *refuse(ApplyRefusal *refusal, int code, const char *message)
{
    refusal->code = code;
    refusal->message = message;
    return NULL;
}

/* As Go prints one: "apps/v1, Kind=Deployment", "/v1, Kind=Pod". */
static const char *type_text(Arena *arena, const Value *object)
{
    const char *api_version = value_text(value_get(object, "apiVersion"));
    return arena_printf(arena, "%s%s, Kind=%s", strchr(api_version, '/') ? "" : "/", api_version,
                        value_text(value_get(object, "kind")));
}

static bool is_acceptable(const FieldWrite *write, PartType type, const Value *applied, ApplyRefusal *refusal)
{
    Arena *arena = write->arena;
    if (!value_text_is(value_get(applied, "apiVersion"), owners_api_version(write)) ||
        !value_text_is(value_get(applied, "kind"), owners_kind(write)))
        return refuse(refusal, 400, arena_printf(arena, "invalid object type: %s", type_text(arena, applied)));
    if (value_at(applied, "metadata.managedFields"))
        return refuse(refusal, 400, "metadata.managedFields must be nil");
    const char *misfit = merge_misfit(arena, type, applied);
    if (misfit)
        refuse(refusal, 500,
               arena_printf(arena, "failed to create typed patch object (%s/%s; %s): %s",
                            value_text_at(applied, "metadata.namespace"), value_text_at(applied, "metadata.name"),
                            type_text(arena, applied), misfit));
    return !misfit;
}

static const char *owner_text(Arena *arena, const Owner *owner)
{
    g_autoptr(GString) text = g_string_new(fieldset_json(arena, value_new_text(arena, owner->manager)));
    if (*owner->subresource)
        g_string_append_printf(text, " with subresource \"%s\"", owner->subresource);
    if (!owner->is_applier)
        g_string_append_printf(text, " using %s", owner->api_version);
    return arena_strdup(arena, text->str);
}

/* Upstream lists the places of each level before those below it. */
static void add_conflicts(Arena *arena, ApplyRefusal *refusal, FieldSet *set, const char *path, const char *message)
{
    for (int goes_down = 0; goes_down <= 1; goes_down++) {
        for (FieldSet *step = fieldset_first(set); step; step = step->next) {
            const char *below = arena_printf(arena, "%s%s", path, fieldset_step_text(arena, step->key));
            if (goes_down)
                add_conflicts(arena, refusal, step, below, message);
            else if (fieldset_has_root(step))
                span_append(arena, refusal->conflicts, (FieldConflict){below, message});
        }
    }
}

static int compare_rivals(const void *a, const void *b)
{
    const Owner *x = a, *y = b;
    int order = strcmp(x->manager, y->manager);
    order = order ? order : y->is_applier - x->is_applier;
    order = order || x->is_applier ? order : strcmp(x->api_version, y->api_version);
    return order ? order : strcmp(y->subresource, x->subresource);
}

/* Each rival has only the fields in dispute. */
static Value *refuse_conflicts(Arena *arena, Owners rivals, ApplyRefusal *refusal)
{
    qsort(rivals.items, rivals.n, sizeof *rivals.items, compare_rivals);
    g_autoptr(GString) list = g_string_new(NULL);
    SPAN_EACH (rival, rivals) {
        const char *name = owner_text(arena, rival);
        size_t first = refusal->conflicts.n;
        add_conflicts(arena, refusal, rival->fields, "", arena_printf(arena, "conflict with %s", name));
        g_string_append_printf(list, "%sconflicts with %s:", first ? "\n" : "", name);
        for (size_t i = first; i < refusal->conflicts.n; i++)
            g_string_append_printf(list, "\n- %s", refusal->conflicts.items[i].field);
    }
    const FieldConflict *only = refusal->conflicts.n == 1 ? refusal->conflicts.items : NULL;
    return refuse(refusal, 409,
                  only ? arena_printf(arena, "Apply failed with 1 conflict: %s: %s", only->message, only->field)
                       : arena_printf(arena, "Apply failed with %zu conflicts: %s", refusal->conflicts.n, list->str));
}

static Value *annotations_of(const Value *object)
{
    return value_at(object, "metadata.annotations");
}

static const char *last_applied_of(const FieldWrite *write, const Value *object)
{
    return g_str_equal(write->manager, "kubectl") ? value_text(value_get(annotations_of(object), LAST_APPLIED)) : "";
}

/* kubectl may take over what its own client-side apply set, if nobody has changed that since. */
static FieldSet *inherited_by_kubectl(const FieldWrite *write, PartType type, const Value *live)
{
    Arena *arena = write->arena;
    const char *text = last_applied_of(write, live);
    const Value *last = *text ? reader_parse(arena, text, NULL) : NULL;
    if (!value_text_is(value_get(last, "apiVersion"), owners_api_version(write)) || merge_misfit(arena, type, last))
        return NULL;
    Changes since = changes_between(arena, type, last, live);
    return fieldset_minus(arena, changes_claimed(arena, type, last),
                          fieldset_union(arena, since.written, since.removed));
}

/* Keeps the annotation of client-side apply current, so that a user can go back to it. */
static void renew_last_applied(const FieldWrite *write, const Value *applied, Value *object)
{
    if (!*last_applied_of(write, object))
        return;
    Arena *arena = write->arena;
    Value *configuration = value_copy(arena, applied), *annotations = annotations_of(object);
    value_remove(annotations_of(configuration), LAST_APPLIED);
    value_set_text(arena, annotations, LAST_APPLIED, arena_printf(arena, "%s\n", fieldset_json(arena, configuration)));
    size_t size = 0;
    VALUE_EACH (annotation, annotations)
        size += strlen(annotation->key) + strlen(value_text(annotation));
    if (size > MOST_ANNOTATION_BYTES)
        value_remove(annotations, LAST_APPLIED);
}

static Owners rivals_over(Arena *arena, Owners owners, const Owner *applier, FieldSet *written)
{
    Owners rivals = {0};
    SPAN_EACH (owner, owners) {
        Owner rival = *owner;
        rival.fields = owner == applier ? NULL : fieldset_common(arena, owner->fields, written);
        if (rival.fields)
            span_append(arena, rivals, rival);
    }
    return rivals;
}

static Owners owners_before_apply(const FieldWrite *write, const Value *live)
{
    Owners owners = owners_read(write->arena, live, false);
    if (live && !owners.n) {
        FieldWrite earlier = *write;
        earlier.manager = "before-first-apply";
        owners_update(&earlier, &owners, NULL, live);
    }
    return owners;
}

Value *fields_apply(const FieldWrite *write, const Value *live, const Value *applied, bool force, ApplyRefusal *refusal)
{
    Arena *arena = write->arena;
    const PartType type = PART_ROOT(owners_message(write));
    *refusal = (ApplyRefusal){0};
    if (!is_acceptable(write, type, applied, refusal))
        return NULL;

    Owners owners = owners_before_apply(write, live);
    const char *api_version = owners_api_version(write);
    Owner *applier = owners_ensure(arena, &owners, &(Owner){write->manager, api_version, write->subresource, true});
    FieldSet *last = applier->fields, *claimed = changes_claimed(arena, type, applied);
    applier->fields = owners_ownable(write, claimed);
    applier->api_version = api_version;
    FieldSet *owned = fieldset_within(arena, claimed, "metadata.name"); /* Keeps metadata from being pruned whole. */
    SPAN_EACH (owner, owners)
        owned = fieldset_union(arena, owned, owner->fields);
    const Value *merged = merge_prune(arena, type, merge_values(arena, type, live, applied), last, owned);

    Changes changes = owners_changes(write, live, merged);
    FieldSet *disputed = force ? NULL : fieldset_minus(arena, changes.written, inherited_by_kubectl(write, type, live));
    Owners rivals = rivals_over(arena, owners, applier, disputed);
    if (rivals.n)
        return refuse_conflicts(arena, rivals, refusal);
    owners_dispossess(arena, owners, changes, applier);
    if (!changes_none(live, merged))
        applier->time = instant_format(arena, write->now);

    Value *object = value_copy(arena, merged);
    owners_write(arena, owners, object);
    renew_last_applied(write, applied, object);
    return object;
}
