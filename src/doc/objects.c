#include "doc/objects.h"

#include "doc/duplicates.h"

G_GNUC_PRINTF(3, 4)
static void fail(Objects *objects, uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fault_error_at_line(objects->faults, line, "%s", message);
    objects->failed = true;
}

static const char *text_of(const Value *map, const char *key)
{
    return value_text(value_get(map, key));
}

/* A custom resource may have `items` too, and a kind such as AccessList; but it has a name. */
static bool is_list(const Value *map)
{
    const char *kind = text_of(map, "kind");
    return g_str_has_suffix(kind, "List") && (g_str_equal(kind, "List") || !*value_text_at(map, "metadata.name"));
}

static void deliver(Objects *objects, Value *object, Arena *arena)
{
    Faults *faults = objects->faults;
    if (!objects->stopped)
        objects->stopped = !objects->sinks.take_object(objects->sinks.context, object, arena);
    faults->kind = faults->namespace = faults->name = NULL;
}

/* An API server leaves kind and apiVersion out of the items of a PodList. */
static void inherit_type(Value *item, const Value *list, Arena *arena)
{
    if (*text_of(item, "kind") || *text_of(item, "apiVersion"))
        return;
    const char *kind = text_of(list, "kind");
    size_t length = strlen(kind) - (g_str_has_suffix(kind, "List") ? strlen("List") : 0);
    if (length == 0)
        return;
    value_set_text(arena, item, "apiVersion", text_of(list, "apiVersion"))->line = item->line;
    value_set_text(arena, item, "kind", arena_strndup(arena, kind, length))->line = item->line;
}

static void deliver_items(Objects *objects, const Value *list, Arena *arena);

static void deliver_item(Objects *objects, const Value *list, Value *item, Arena *arena)
{
    if (item->type != VALUE_MAP) {
        fail(objects, item->line, "this item of a List is not an object");
        return;
    }
    inherit_type(item, list, arena);
    if (value_member(item, "items") && is_list(item)) {
        fault_warning_at_line(objects->faults, item->line, "berth reads a List inside a List, but kubectl refuses it");
        deliver_items(objects, item, arena);
    } else {
        deliver(objects, item, arena);
    }
}

/* The items that are still in the tree. */
static void deliver_items(Objects *objects, const Value *list, Arena *arena)
{
    const Value *items = value_get(list, "items");
    if (items && items->type != VALUE_LIST) {
        fail(objects, items->line, "`items` must be a list: start each object with `- `");
        return;
    }
    VALUE_EACH (item, items)
        deliver_item(objects, list, value_alias(arena, item), arena);
}

bool objects_add_item(void *context, const Value *head, const Tree *item)
{
    Objects *objects = context;
    if (objects->n_to_skip > 0) {
        objects->n_to_skip--;
        return true;
    }
    objects->n_items++;
    duplicates_report(item, objects->faults);
    Value *root = item->root;
    if ((*text_of(root, "kind") && *text_of(root, "apiVersion")) || (is_list(head) && *text_of(head, "apiVersion")))
        deliver_item(objects, head, root, item->arena);
    else
        span_append(&objects->arena, objects->held, (HeldItem){packed_with_lines(&objects->arena, root), root->line});
    return !objects->stopped;
}

bool objects_add_filling(Objects *objects, const Filling *filling)
{
    objects->n_items++;
    objects->stopped = !objects->sinks.take_filling(objects->sinks.context, filling);
    return !objects->stopped;
}

void objects_expect_replay(Objects *objects)
{
    objects->n_to_skip = objects->n_items;
}

static void finish_list(Objects *objects, const Tree *list)
{
    g_auto(Arena) arena = {0};
    SPAN_EACH (held, objects->held) {
        deliver_item(objects, list->root, packed_open_at(&arena, held->packed, held->line), &arena);
        arena_reset(&arena);
    }
    deliver_items(objects, list->root, list->arena);
    const Value *more = value_at(list->root, "metadata.continue");
    if (*value_text(more))
        fault_warning_at_line(objects->faults, more->line, "this List is one page of a longer one: it has `continue`");
}

static void finish_object(Objects *objects, const Tree *object)
{
    Value *items = value_get(object->root, "items");
    SPAN_EACH (held, objects->held) {
        if (value_is(items, VALUE_LIST))
            value_append(items, packed_open_at(object->arena, held->packed, held->line));
    }
    deliver(objects, object->root, object->arena);
}

void objects_add_document(Objects *objects, const Tree *document)
{
    const Value *root = document->root, *items = value_member(root, "items");
    duplicates_report(document, objects->faults);
    if (items && !*text_of(root, "kind"))
        fail(objects, root->line, "this has `items` but no `kind`, which kubectl prints last; was the file cut short?");
    else if (objects->n_items > objects->held.n || (items && is_list(root)))
        finish_list(objects, document);
    else
        finish_object(objects, document);
}

void objects_end_document(Objects *objects)
{
    arena_clear(&objects->arena);
    objects->held.items = NULL;
    objects->held.n = objects->n_items = objects->n_to_skip = 0;
}
