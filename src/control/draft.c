#include "control/draft.h"

#include "control/documents.h"

Draft draft_new(Pass *pass, const Object *object)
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
    return value_find(value_get(draft->status, "conditions"), "type", type);
}

bool draft_condition_is_true(const Draft *draft, const char *type)
{
    return value_text_is(value_get(draft_condition(draft, type), "status"), "True");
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
    const char *now = instant_format(arena, draft->pass->now);
    const Value *former = draft_condition(draft, condition.type), *since = value_get(former, "lastTransitionTime");
    bool is_same = since && value_text_is(value_get(former, "status"), condition.status);
    draft_drop_condition(draft, condition.type);
    Value *next = document_append_map(arena, draft->status, "conditions");
    value_set_text(arena, next, "type", condition.type);
    value_set_text(arena, next, "status", condition.status);
    value_set_text(arena, next, "reason", condition.reason);
    value_set_text(arena, next, "message", condition.message);
    value_set_text(arena, next, "lastTransitionTime", is_same ? value_text(since) : now);
    if (stamp)
        value_set_text(arena, next, stamp, now);
}

static Value *difference(Arena *arena, const Value *from, const Value *to)
{
    Value *patch = value_new(arena, VALUE_MAP);
    VALUE_EACH (member, to) {
        const Value *former = value_get(from, member->key);
        if (value_is(former, VALUE_MAP) && value_is(member, VALUE_MAP)) {
            Value *inner = difference(arena, former, member);
            if (inner)
                value_add(patch, member->key, inner);
        } else if (member->type != VALUE_NULL && (!former || !value_equal(former, member))) {
            value_add(patch, member->key, value_alias(arena, member));
        }
    }
    VALUE_EACH (member, from) {
        if (!value_member(to, member->key))
            value_add(patch, member->key, value_new(arena, VALUE_NULL));
    }
    return value_first(patch) ? patch : NULL;
}

bool draft_write(const Draft *draft)
{
    const Value *changes = difference(draft->pass->arena, draft->written, draft->status);
    if (!changes)
        return false;
    Value *status = pass_patch_status(draft->pass, draft->object);
    VALUE_EACH (member, changes)
        value_add(status, member->key, value_alias(draft->pass->arena, member));
    return true;
}
