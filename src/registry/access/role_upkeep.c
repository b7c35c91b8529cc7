#include "registry/access/role_upkeep.h"

#include "api/selector.h"

#define ANNOTATION_AUTOUPDATE "rbac.authorization.kubernetes.io/autoupdate"

static bool add_once(Arena *arena, Value *list, const Value *item)
{
    VALUE_EACH (present, list) {
        if (value_equal(present, item))
            return false;
    }
    return value_append(list, value_copy(arena, item));
}

typedef struct {
    Arena *arena;
    ClusterRoles all;
    bool *is_taken; /* For each of all. */
    Value *rules;
} Gathering;

/* It follows a role that aggregates to that role's own sources. So one round settles a chain, and a ring ends. */
static void gather(Gathering *gathering, const Value *role)
{
    Arena *arena = gathering->arena;
    if (!value_get(role, "aggregationRule")) {
        VALUE_EACH (rule, value_get(role, "rules"))
            add_once(arena, gathering->rules, rule);
    }
    VALUE_EACH (given, value_at(role, "aggregationRule.clusterRoleSelectors")) {
        const Selector selector = selector_read(arena, given);
        for (size_t i = 0; i < gathering->all.n; i++) {
            const Value *other = gathering->all.items[i];
            if (gathering->is_taken[i] ||
                !selector_matches(&selector, labels_in(arena, value_at(other, "metadata.labels"))))
                continue;
            gathering->is_taken[i] = true;
            gather(gathering, other);
        }
    }
}

Value *role_aggregate(Arena *arena, const Value *role, ClusterRoles all)
{
    Gathering gathering = {arena, all, arena_new(arena, bool, all.n), value_new(arena, VALUE_LIST)};
    gather(&gathering, role);
    return gathering.rules;
}

static bool add_members(Arena *arena, Value *metadata, const char *key, const Value *built_in)
{
    bool has_changed = false;
    VALUE_EACH (member, value_get(value_get(built_in, "metadata"), key)) {
        Value *map = value_ensure(arena, metadata, key, VALUE_MAP);
        if (!value_get(map, member->key))
            has_changed = value_set(map, member->key, value_copy(arena, member));
    }
    return has_changed;
}

static bool add_items(Arena *arena, Value *map, const char *key, const Value *wanted)
{
    bool has_changed = false;
    VALUE_EACH (item, wanted)
        has_changed |= add_once(arena, value_ensure(arena, map, key, VALUE_LIST), item);
    return has_changed;
}

bool role_mend(Arena *arena, Value *stored, const Value *built_in)
{
    Value *metadata = value_get(stored, "metadata");
    if (value_text_is(value_get(value_get(metadata, "annotations"), ANNOTATION_AUTOUPDATE), "false"))
        return false;
    bool has_changed = add_members(arena, metadata, "labels", built_in);
    has_changed |= add_members(arena, metadata, "annotations", built_in);
    const Value *reference = value_get(built_in, "roleRef");
    if (!value_equal(value_get(stored, "roleRef"), reference) && reference) {
        value_remove(stored, "subjects"); /* They were given another role. */
        has_changed = value_set(stored, "roleRef", value_copy(arena, reference));
    }
    has_changed |= add_items(arena, stored, "subjects", value_get(built_in, "subjects"));
    const Value *selectors = value_at(built_in, "aggregationRule.clusterRoleSelectors");
    if (selectors)
        return add_items(arena, value_ensure(arena, stored, "aggregationRule", VALUE_MAP), "clusterRoleSelectors",
                         selectors) ||
               has_changed;
    has_changed |= value_remove(stored, "aggregationRule") != NULL;
    return add_items(arena, stored, "rules", value_get(built_in, "rules")) || has_changed;
}
