#include "plan/fixes/amendment.h"

#include "doc/writer.h"
#include "plan/step.h"

Amendment amendment_new(Arena *arena, const Object *object)
{
    g_auto(Arena) scratch = {0};
    const Value *spec = value_copy(arena, value_get(object_document(&scratch, object), "spec"));
    return (Amendment){object->kind, symbol_in(arena, object->namespace), symbol_in(arena, object->name), spec,
                       value_copy(arena, spec)};
}

Value *amendment_pod_spec(const Amendment *amendment)
{
    return amendment->kind == KIND_POD ? amendment->after : value_at(amendment->after, "template.spec");
}

bool amendment_is_changed(const Amendment *amendment)
{
    return !value_equal(amendment->before, amendment->after);
}

static bool is_container_list(const Value *list)
{
    return g_str_equal(list->key, "containers") || g_str_equal(list->key, "initContainers");
}

/* The strategic merge patch between two maps. Sets *alters_list where it gives a new version of a whole list, which the
 * server might merge with the old. No remedy adds, removes or moves a container. */
static Value *merge_patch(Arena *arena, const Value *before, const Value *after, bool *alters_list)
{
    Value *patch = value_new(arena, VALUE_MAP);
    VALUE_EACH (old, before) {
        if (!value_member(after, old->key))
            value_add(patch, old->key, value_new(arena, VALUE_NULL));
    }
    VALUE_EACH (member, after) {
        const Value *old = value_member(before, member->key);
        if (old && value_equal(old, member))
            continue;
        if (value_is(old, VALUE_MAP)) {
            value_add(patch, member->key, merge_patch(arena, old, member, alters_list));
        } else if (old && old->type == VALUE_LIST && is_container_list(member)) {
            Value *list = value_add(patch, member->key, value_new(arena, VALUE_LIST));
            for (const Value *a = old->first, *b = member->first; a && b; a = a->next, b = b->next) {
                if (value_equal(a, b))
                    continue;
                Value *container = value_append(list, value_new(arena, VALUE_MAP));
                value_set_text(arena, container, "name", value_text_at(b, "name"));
                VALUE_EACH (field, merge_patch(arena, a, b, alters_list))
                    value_add(container, field->key, value_alias(arena, field));
            }
        } else {
            *alters_list |= value_is(old, VALUE_LIST);
            value_add(patch, member->key, value_alias(arena, member));
        }
    }
    return patch;
}

static Value *whole_merge_patch(Arena *arena, const Amendment *amendment, bool *alters_list)
{
    Value *patch = value_new(arena, VALUE_MAP);
    value_add(patch, "spec", merge_patch(arena, amendment->before, amendment->after, alters_list));
    return patch;
}

Value *amendment_manifest(Arena *arena, const Amendment *amendment)
{
    bool alters_list = false;
    return whole_merge_patch(arena, amendment, &alters_list);
}

bool amendment_is_patchable(const Amendment *amendment)
{
    if (amendment->kind != KIND_POD)
        return amendment->kind != KIND_JOB;
    g_auto(Arena) arena = {0};
    VALUE_EACH (field, value_get(amendment_manifest(&arena, amendment), "spec")) {
        if (!g_str_equal(field->key, "tolerations") && !g_str_equal(field->key, "schedulingGates"))
            return false;
    }
    return true;
}

static const char *path_to(Arena *arena, const char *path, const char *key)
{
    g_autoptr(GString) token = g_string_new(key);
    g_string_replace(token, "~", "~0", 0);
    g_string_replace(token, "/", "~1", 0);
    return arena_printf(arena, "%s/%s", path, token->str);
}

static void add_operation(Arena *arena, Value *operations, const char *op, const char *path, const Value *value)
{
    Value *operation = value_append(operations, value_new(arena, VALUE_MAP));
    value_set_text(arena, operation, "op", op);
    value_set_text(arena, operation, "path", path);
    if (value)
        value_add(operation, "value", value_alias(arena, value));
}

/* Appends the JSON patch between two values. */
static void add_operations(Arena *arena, Value *operations, const char *path, const Value *before, const Value *after)
{
    if (!before || !after) {
        add_operation(arena, operations, after ? "add" : "remove", path, after);
    } else if (before->type == VALUE_MAP && after->type == VALUE_MAP) {
        VALUE_EACH (old, before)
            add_operations(arena, operations, path_to(arena, path, old->key), old, value_member(after, old->key));
        VALUE_EACH (member, after) {
            if (!value_member(before, member->key))
                add_operations(arena, operations, path_to(arena, path, member->key), NULL, member);
        }
    } else if (before->type == VALUE_LIST && after->type == VALUE_LIST && value_count(before) <= value_count(after)) {
        const Value *old = before->first;
        size_t index = 0;
        VALUE_EACH (item, after) {
            add_operations(arena, operations,
                           old ? arena_printf(arena, "%s/%zu", path, index++) : path_to(arena, path, "-"), old, item);
            old = old ? old->next : NULL;
        }
    } else if (!value_equal(before, after)) {
        add_operation(arena, operations, "replace", path, after);
    }
}

const char *patch_command(Arena *arena, Kind kind, const char *namespace, const char *name, const Value *patch)
{
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, patch, JSON_COMPACT);
    return arena_printf(arena, "kubectl patch %s %s%s%s%s -p %s", kind_resource(kind)->singular,
                        step_quote(arena, name), *namespace ? " -n " : "",
                        *namespace ? step_quote(arena, namespace) : "", patch->type == VALUE_LIST ? " --type json" : "",
                        step_quote(arena, json->str));
}

const char *amendment_command(Arena *arena, const Amendment *amendment)
{
    bool alters_list = false;
    Value *patch = whole_merge_patch(arena, amendment, &alters_list);
    if (alters_list) {
        patch = value_new(arena, VALUE_LIST);
        add_operations(arena, patch, "/spec", amendment->before, amendment->after);
    }
    return patch_command(arena, amendment->kind, amendment->namespace, amendment->name, patch);
}
