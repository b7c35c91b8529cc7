#include "control/draft.h"

#include "api/condition.h"

Draft draft_of_status(Pass *pass, const Object *object)
{
    Value *document = object_document(pass->arena, object);
    const Value *written = document_map(pass->arena, document, "status");
    return (Draft){pass, object, document, written, value_copy(pass->arena, written)};
}

int64_t draft_count(const Draft *draft, const char *key)
{
    return value_int(value_get(draft->status, key), 0);
}

void draft_set_count(const Draft *draft, const char *key, int64_t count)
{
    if (draft_count(draft, key) != count)
        value_set_int(draft->pass->arena, draft->status, key, count);
}

void draft_set_text(const Draft *draft, const char *key, const char *text)
{
    if (!value_text_is(value_get(draft->status, key), text) && (*text || value_get(draft->status, key)))
        value_set_text(draft->pass->arena, draft->status, key, text);
}

Value *draft_condition(const Draft *draft, const char *type)
{
    return condition_find(draft->status, type);
}

bool draft_condition_is_true(const Draft *draft, const char *type)
{
    return condition_is_true(draft_condition(draft, type));
}

void draft_drop_condition(const Draft *draft, const char *type)
{
    Value *conditions = value_get(draft->status, "conditions"), *condition = draft_condition(draft, type);
    if (condition)
        value_unlink(conditions, condition);
    if (condition && !value_first(conditions))
        value_remove(draft->status, "conditions");
}

void draft_set_condition(const Draft *draft, Condition condition, const char *stamp)
{
    Arena *arena = draft->pass->arena;
    Value *entry = document_condition(arena, draft->status, condition, draft->pass->now);
    if (stamp)
        value_set_text(arena, entry, stamp, instant_format(arena, draft->pass->now));
    Value *conditions = value_get(draft->status, "conditions");
    value_unlink(conditions, entry);
    value_append(conditions, entry);
}

bool draft_write(const Draft *draft)
{
    const Value *changes = document_map_patch(draft->pass->arena, draft->written, draft->status);
    if (!value_first(changes))
        return false;
    Value *status = pass_patch_status(draft->pass, draft->object);
    VALUE_EACH (member, changes)
        value_add(status, member->key, value_alias(draft->pass->arena, member));
    return true;
}
