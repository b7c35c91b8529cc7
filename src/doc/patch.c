/* Merge patch, strategic merge patch and apply are one walk over the target and the patch. They differ in whether lists
 * merge, and in what asks for a removal: a null, a directive, or having been applied before. */
#include "doc/patch.h"

#include "base/error.h"
#include "doc/patch_index.h"

#define DIRECTIVE_PATCH "$patch"
#define DIRECTIVE_RETAIN_KEYS "$retainKeys"
#define DIRECTIVE_ORDER "$setElementOrder/"
#define DIRECTIVE_DELETE_FROM "$deleteFromPrimitiveList/"

typedef enum { STYLE_MERGE, STYLE_STRATEGIC, STYLE_APPLY } Style;

typedef struct {
    Arena *arena;
    Arena scratch;
    Style style;
    GError *error; /* The first. The walk goes on, and its result is dropped. */
} Patcher;

/* The same place in each document. Any may be NULL. */
typedef struct {
    const SchemaField *schema;
    const Value *target, *last_applied, *patch;
    const Value *order, *deletions; /* The directives that stand beside a list. */
} Place;

static Value *patch_value(Patcher *patcher, Place place);

G_GNUC_PRINTF(2, 3) static void fail(Patcher *patcher, const char *format, ...)
{
    if (patcher->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    patcher->error = g_error_new_valist(BERTH_ERROR, BERTH_ERROR_INPUT, format, arguments);
    va_end(arguments);
}

static const Value *if_is(const Value *value, ValueType type)
{
    return value_is(value, type) ? value : NULL;
}

static bool has_flag(const SchemaField *schema, FieldFlag flag)
{
    return schema && schema->flags & flag;
}

static Value *new_like(Patcher *patcher, ValueType type, const Value *model)
{
    Value *value = value_new(patcher->arena, type);
    value->line = model ? model->line : 0;
    return value;
}

/* "replace", "delete", or "" for none. */
static const char *directive_of(Patcher *patcher, const Value *map)
{
    const Value *directive = patcher->style == STYLE_STRATEGIC ? value_member(map, DIRECTIVE_PATCH) : NULL;
    if (directive && !value_text_is(directive, "replace") && !value_text_is(directive, "delete"))
        fail(patcher, "%s must be replace or delete", DIRECTIVE_PATCH);
    return value_text(directive);
}

static bool is_directive(const Patcher *patcher, const char *key)
{
    return patcher->style == STYLE_STRATEGIC && *key == '$' &&
           (g_str_equal(key, DIRECTIVE_PATCH) || g_str_equal(key, DIRECTIVE_RETAIN_KEYS) ||
            g_str_has_prefix(key, DIRECTIVE_ORDER) || g_str_has_prefix(key, DIRECTIVE_DELETE_FROM));
}

typedef struct {
    Place place;
    PatchIndex target, last_applied, patch;
    PatchIndex retained;
    bool has_directives;
    bool retains; /* Then the target keeps only the members that retained names. */
} MapMerge;

static const Value *list_directive(Patcher *patcher, const MapMerge *merge, const char *prefix, const char *key)
{
    if (!merge->has_directives)
        return NULL;
    const Value *list = patch_index_get(&merge->patch, arena_printf(&patcher->scratch, "%s%s", prefix, key));
    if (list && list->type != VALUE_LIST)
        fail(patcher, "%s%s must be a list", prefix, key);
    return if_is(list, VALUE_LIST);
}

static void merge_member(Patcher *patcher, const MapMerge *merge, const char *key, Value *result)
{
    const SchemaField *outer = merge->place.schema;
    Place place = {
        .schema = outer && outer->holds != HOLDS_MAP ? schema_member(outer->message, key) : NULL,
        .target = patch_index_get(&merge->target, key),
        .last_applied = patch_index_get(&merge->last_applied, key),
        .patch = patch_index_get(&merge->patch, key),
        .order = list_directive(patcher, merge, DIRECTIVE_ORDER, key),
        .deletions = list_directive(patcher, merge, DIRECTIVE_DELETE_FROM, key),
    };
    if (value_is(place.patch, VALUE_NULL) || (!place.patch && place.last_applied))
        return;
    if (merge->retains && !patch_index_get(&merge->retained, key)) {
        if (place.patch)
            fail(patcher, "%s lacks %s, which the patch sets", DIRECTIVE_RETAIN_KEYS, key);
        return;
    }
    if (!place.target && *directive_of(patcher, place.patch)) /* Even "replace" needs something to act on. */
        return;
    value_add(result, arena_strdup(patcher->arena, key), patch_value(patcher, place));
}

/* A union, such as a volume's source, keeps only the members that the patch names. */
static void find_retained(Patcher *patcher, MapMerge *merge)
{
    const Value *patch = merge->place.patch, *names = value_member(patch, DIRECTIVE_RETAIN_KEYS);
    if (patcher->style == STYLE_STRATEGIC && names) {
        if (names->type != VALUE_LIST)
            fail(patcher, "%s must be a list", DIRECTIVE_RETAIN_KEYS);
        merge->retains = true;
        merge->retained = patch_index_items(&patcher->scratch, if_is(names, VALUE_LIST), NULL, false);
    } else if (patcher->style == STYLE_APPLY && has_flag(merge->place.schema, FLAG_PATCH_RETAIN_KEYS)) {
        VALUE_EACH (member, patch)
            merge->retains |= member->type != VALUE_NULL;
        merge->retained = merge->patch;
    }
}

static Value *merge_map(Patcher *patcher, Place place)
{
    Value *result = new_like(patcher, VALUE_MAP, place.patch);
    const char *directive = directive_of(patcher, place.patch);
    if (g_str_equal(directive, "delete"))
        return result;
    bool replaces = *directive || has_flag(place.schema, FLAG_PATCH_REPLACE);
    MapMerge merge = {
        .place = place,
        .target = patch_index_members(&patcher->scratch, replaces ? NULL : place.target),
        .last_applied = patch_index_members(&patcher->scratch, place.last_applied),
        .patch = patch_index_members(&patcher->scratch, place.patch),
    };
    VALUE_EACH (member, if_is(place.patch, VALUE_MAP))
        merge.has_directives |= is_directive(patcher, member->key);
    find_retained(patcher, &merge);
    SPAN_EACH (member, merge.target)
        merge_member(patcher, &merge, member->identity, result);
    SPAN_EACH (member, merge.patch) {
        if (!patch_index_get(&merge.target, member->identity) && !is_directive(patcher, member->identity))
            merge_member(patcher, &merge, member->identity, result);
    }
    return result;
}

typedef struct {
    Place place;
    PatchIndex target, last_applied, patch, order, deletions;
} ListMerge;

/* Apply pairs items that share a key, such as port 53 for TCP and for UDP, in their order. */
static PatchIndex index_list(Patcher *patcher, const SchemaField *schema, const Value *list)
{
    return patch_index_items(&patcher->scratch, if_is(list, VALUE_LIST), schema ? schema->merge_key : NULL,
                             patcher->style == STYLE_APPLY);
}

/* entry is from the target, or from the patch for an item that the target lacks. */
static void merge_item(Patcher *patcher, const ListMerge *merge, const PatchEntry *entry, Value *result)
{
    bool is_first = patch_index_get(&merge->target, entry->identity) == entry->value;
    Place place = {
        .schema = merge->place.schema,
        .target = patch_index_get(&merge->target, entry->identity),
        .last_applied = patch_index_get(&merge->last_applied, entry->identity),
        .patch = patch_index_get(&merge->patch, entry->identity),
    };
    if ((!place.patch && place.last_applied) || patch_index_get(&merge->deletions, entry->identity) ||
        g_str_equal(directive_of(patcher, place.patch), "delete"))
        return;
    bool is_repeat = place.target && !is_first;
    value_append(result, is_repeat ? value_copy(patcher->arena, entry->value) : patch_value(patcher, place));
}

/* An item of the merged list, with what decides its place. */
typedef struct {
    const PatchEntry *entry;
    size_t in_target, in_order; /* SIZE_MAX where it is absent. */
} Seat;

typedef SPAN(Seat) Seats;

static int compare_seats(const void *a, const void *b)
{
    const Seat *x = a, *y = b;
    if (x->in_order != y->in_order)
        return x->in_order < y->in_order ? -1 : 1;
    return (x->in_target > y->in_target) - (x->in_target < y->in_target);
}

/* First the items that the order names, in that order; then the others, as the target has them. */
static Seats seat_items(Patcher *patcher, const ListMerge *merge)
{
    Seats seats;
    span_reserve(&patcher->scratch, seats, merge->target.n + merge->patch.n);
    SPAN_EACH (entry, merge->target)
        *span_next(seats) =
            (Seat){entry, entry - merge->target.items, patch_index_find(&merge->order, entry->identity)};
    SPAN_EACH (entry, merge->patch) {
        size_t in_order = patch_index_find(&merge->order, entry->identity);
        if (in_order == SIZE_MAX && !*directive_of(patcher, entry->value))
            fail(patcher, "%s%s lacks an item that the patch sets", DIRECTIVE_ORDER, merge->place.schema->name);
        if (!patch_index_get(&merge->target, entry->identity) &&
            patch_index_get(&merge->patch, entry->identity) == entry->value)
            *span_next(seats) = (Seat){entry, SIZE_MAX, in_order};
    }
    qsort(seats.items, seats.n, sizeof *seats.items, compare_seats);
    return seats;
}

/* An item that the patch does not mention stays ahead of one that it does only where it was ahead before. */
static void interleave(Patcher *patcher, const ListMerge *merge, Seats seats, Value *result)
{
    size_t n_named = 0;
    while (n_named < seats.n && seats.items[n_named].in_order != SIZE_MAX)
        n_named++;
    const Seat *other = seats.items + n_named, *end = seats.items + seats.n;
    for (const Seat *named = seats.items; named < seats.items + n_named; named++) {
        if (*directive_of(patcher, patch_index_get(&merge->patch, named->entry->identity)))
            continue;
        for (; other < end && named->in_target != SIZE_MAX && other->in_target < named->in_target; other++)
            merge_item(patcher, merge, other->entry, result);
        merge_item(patcher, merge, named->entry, result);
    }
    for (; other < end; other++)
        merge_item(patcher, merge, other->entry, result);
}

static Value *replace_list(Patcher *patcher, const Value *patch)
{
    Value *result = new_like(patcher, VALUE_LIST, patch);
    VALUE_EACH (item, patch) {
        if (!*directive_of(patcher, item))
            value_append(result, value_copy(patcher->arena, item));
    }
    return result;
}

static bool asks_to_replace(Patcher *patcher, const Value *patch)
{
    VALUE_EACH (item, patch) {
        if (g_str_equal(directive_of(patcher, item), "replace"))
            return true;
    }
    return false;
}

static Value *merge_list(Patcher *patcher, Place place)
{
    bool is_new = !place.target && patcher->style == STYLE_STRATEGIC;
    if (!has_flag(place.schema, FLAG_PATCH_MERGE) || is_new || asks_to_replace(patcher, place.patch))
        return replace_list(patcher, place.patch);
    const char *merge_key = place.schema->merge_key;
    VALUE_EACH (item, merge_key && place.target ? place.patch : NULL) {
        if (!value_get(item, merge_key))
            fail(patcher, "an item of %s has no %s, by which the list merges", place.schema->name, merge_key);
    }
    ListMerge merge = {
        .place = place,
        .target = index_list(patcher, place.schema, place.target),
        .last_applied = index_list(patcher, place.schema, place.last_applied),
        .patch = index_list(patcher, place.schema, place.patch),
        .order = index_list(patcher, place.schema, place.order ? place.order : place.patch),
        .deletions = index_list(patcher, place.schema, place.deletions),
    };
    Value *result = new_like(patcher, VALUE_LIST, place.patch);
    interleave(patcher, &merge, seat_items(patcher, &merge), result);
    return result;
}

static Value *patch_value(Patcher *patcher, Place place)
{
    if (value_is(place.patch, VALUE_MAP))
        return merge_map(patcher, place);
    bool has_directives = (place.order || place.deletions) && has_flag(place.schema, FLAG_PATCH_MERGE);
    if (value_is(place.patch, VALUE_LIST) || (!place.patch && has_directives))
        return merge_list(patcher, place);
    return value_copy(patcher->arena, place.patch ? place.patch : place.target);
}

static Value *run(Arena *arena, Style style, const Message *message, Place place, GError **error)
{
    Patcher patcher = {.arena = arena, .style = style};
    const SchemaField root = {.name = "", .message = message};
    place.schema = &root;
    if (style != STYLE_MERGE && !value_is(place.patch, VALUE_MAP))
        fail(&patcher, "the patch must be a map");
    Value *result = patch_value(&patcher, place);
    arena_clear(&patcher.scratch);
    if (!patcher.error)
        return result;
    g_propagate_error(error, patcher.error);
    return NULL;
}

Value *patch_merge(Arena *arena, const Value *target, const Value *patch)
{
    return run(arena, STYLE_MERGE, NULL, (Place){.target = target, .patch = patch}, NULL);
}

Value *patch_strategic(Arena *arena, const Message *message, const Value *target, const Value *patch, GError **error)
{
    return run(arena, STYLE_STRATEGIC, message, (Place){.target = target, .patch = patch}, error);
}

Value *patch_apply(Arena *arena, const Message *message, const Value *current, const Value *last_applied,
                   const Value *wanted, GError **error)
{
    return run(arena, STYLE_APPLY, message, (Place){.target = current, .last_applied = last_applied, .patch = wanted},
               error);
}
