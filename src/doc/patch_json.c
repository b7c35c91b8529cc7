/* RFC 6902, with the API server's one addition: a negative index counts from the end. */
#include "base/error.h"
#include "doc/patch.h"

/* Each copy can double the document, so a short patch could fill the memory. */
enum { MOST_COPIED = 1 << 20, DEEPEST_COPY = 200 };

typedef struct {
    Arena *arena;
    Value *holder; /* A map whose member "" is the document, so that the document has a parent too. */
    size_t copied;
    GError **error;
} Patcher;

/* Where a pointer leads. */
typedef struct {
    Value *parent;
    const char *key;
    Value *previous; /* In a list, the item before. */
    Value *value;    /* NULL for a new member, or the end of a list. */
} Place;

static bool enter_list(Place *place, bool inserts)
{
    int64_t count = (int64_t)value_count(place->parent), index = count;
    if (!g_str_equal(place->key, "-") &&
        !g_ascii_string_to_signed(place->key, 10, -count - inserts, count, &index, NULL))
        return false;
    place->value = place->parent->first;
    for (int64_t left = index < 0 ? index + count + inserts : index; left > 0; left--) {
        place->previous = place->value;
        place->value = place->value->next;
    }
    return true;
}

static const char *take_token(Arena *arena, const char **pointer)
{
    size_t length = strcspn(*pointer + 1, "/");
    char *token = arena_alloc(arena, length + 1), *out = token;
    for (const char *at = *pointer + 1; at <= *pointer + length; at++) {
        if (*at == '~' && (at[1] == '0' || at[1] == '1'))
            *out++ = *++at == '0' ? '~' : '/';
        else
            *out++ = *at;
    }
    *pointer += length + 1;
    return token;
}

static bool locate(const Patcher *patcher, const Value *operation, const char *member, bool inserts, Place *place)
{
    const Value *given = value_get(operation, member);
    const char *pointer = value_text(given), *rest = pointer;
    *place = (Place){patcher->holder, "", NULL, value_member(patcher->holder, "")};
    if (!value_is(given, VALUE_STRING) || (*pointer && *pointer != '/'))
        return error_set(patcher->error, BERTH_ERROR_INPUT, "\"%s\" must be given, and start with /", member);
    bool is_reached = true;
    while (*rest && is_reached) {
        *place = (Place){place->value, take_token(patcher->arena, &rest)};
        bool may_be_new = inserts && !*rest;
        if (value_is(place->parent, VALUE_MAP))
            place->value = value_member(place->parent, place->key);
        else
            is_reached = value_is(place->parent, VALUE_LIST) && enter_list(place, may_be_new);
        is_reached = is_reached && (place->value || may_be_new);
    }
    return (is_reached && (place->value || inserts)) ||
           error_set(patcher->error, BERTH_ERROR_INPUT, "there is no %.*s", (int)(rest - pointer), pointer);
}

static void insert(const Place *place, Value *value)
{
    value->key = NULL;
    if (place->parent->type == VALUE_MAP) {
        value_set(place->parent, place->key, value);
        return;
    }
    Value **link = place->previous ? &place->previous->next : &place->parent->first;
    value->next = *link;
    *link = value;
    if (!value->next)
        place->parent->last = value;
}

static bool is_light(Patcher *patcher, const Value *value, size_t depth)
{
    patcher->copied += 1 + (value_is(value, VALUE_STRING) ? value->length / 16 : 0);
    VALUE_EACH (child, value) {
        if (depth == DEEPEST_COPY || !is_light(patcher, child, depth + 1))
            return false;
    }
    return patcher->copied <= MOST_COPIED;
}

/* What a move or a copy takes. */
static const Value *take_source(Patcher *patcher, const Value *operation, bool moves)
{
    Place from;
    if (!locate(patcher, operation, "from", false, &from))
        return NULL;
    if (!is_light(patcher, from.value, 0)) {
        error_set(patcher->error, BERTH_ERROR_LIMIT, "the patch copies too much");
        return NULL;
    }
    if (moves)
        value_unlink(from.parent, from.value);
    return from.value;
}

static bool carry_out(Patcher *patcher, const Value *operation)
{
    static const char *const names[] = {"add", "move", "copy", "replace", "test", "remove"};
    enum { ADD, MOVE, COPY, REPLACE, TEST, REMOVE, UNKNOWN } verb = ADD;
    const char *name = value_text_at(operation, "op");
    while (verb < UNKNOWN && !g_str_equal(names[verb], name))
        verb++;
    if (verb == UNKNOWN)
        return error_set(patcher->error, BERTH_ERROR_INPUT,
                         "unknown op \"%s\": it is add, remove, replace, move, copy or test", name);
    const Value *value = value_member(operation, "value");
    if (verb == MOVE || verb == COPY) {
        value = take_source(patcher, operation, verb == MOVE);
        if (!value)
            return false;
    }
    if (!value && verb != REMOVE)
        return error_set(patcher->error, BERTH_ERROR_INPUT, "%s needs a \"value\"", name);
    Place place;
    /* Unlike the RFC, the API server lets replace add a member to a map, and takes an absent member for null. */
    bool is_lenient = verb == REPLACE || (verb == TEST && value->type == VALUE_NULL);
    if (!locate(patcher, operation, "path", verb <= COPY || is_lenient, &place))
        return false;
    if (is_lenient && !place.value && place.parent->type == VALUE_LIST)
        return error_set(patcher->error, BERTH_ERROR_INPUT, "there is no %s", value_text_at(operation, "path"));
    if (verb == TEST)
        return !place.value || value_equal(place.value, value) ||
               error_set(patcher->error, BERTH_ERROR_INPUT, "the test of %s failed", value_text_at(operation, "path"));
    if (verb >= REPLACE && place.value)
        value_unlink(place.parent, place.value);
    if (verb != REMOVE)
        insert(&place, value_copy(patcher->arena, value));
    return true;
}

Value *patch_json(Arena *arena, const Value *target, const Value *operations, GError **error)
{
    Patcher patcher = {arena, value_new(arena, VALUE_MAP), .error = error};
    value_add(patcher.holder, "", value_copy(arena, target));
    size_t number = 1;
    VALUE_EACH (operation, operations) {
        if (!carry_out(&patcher, operation)) {
            g_prefix_error(error, "operation %zu: ", number);
            return NULL;
        }
        number++;
    }
    Value *result = value_member(patcher.holder, "");
    if (!result)
        error_set(error, BERTH_ERROR_INPUT, "the patch removes the whole document");
    return result;
}
