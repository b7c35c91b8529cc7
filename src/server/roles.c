#include "server/roles.h"

#include "doc/wire_json.h"
#include "net/log.h"
#include "registry/access/rbac.h"
#include "registry/access/role_upkeep.h"
#include "server/commit.h"

#define RBAC_VERSION RBAC_API_GROUP "/v1"
#define PAUSE_AFTER_FAILURE (5 * INSTANT_SECOND)

extern const char built_in_roles[]; /* data/built-in-roles.jsonl, then data/berth-roles.jsonl */

static void answer_written(Call *call)
{
    call_answer(call, 200);
}

/* They were recorded from a server, so they need no defaults and no validation. */
static void restore(Call *call)
{
    Arena *arena = call->scratch;
    if (!commit_take_turn(call, call->collection, call_path(call)))
        return;
    const Record *old = collection_get(call->collection, call_path(call));
    Value *object = old ? record_open(arena, old, call->route.resource) : value_copy(arena, call->given);
    const Request request = call_request(call, NULL, NULL);
    registry_stamp(&request, value_get(object, "metadata"));
    if (old)
        role_mend(arena, object, call->given);
    commit_put(call, call->collection, old, object, answer_written);
}

static void start(Server *server, const Value *object, Step *step, const Value *given, CallDone *on_done)
{
    Call *call = call_new(server, schema_resource(RBAC_VERSION, value_text_at(object, "kind")),
                          value_text_at(object, "metadata.namespace"), value_text_at(object, "metadata.name"));
    call->given = value_copy(&call->arena, given);
    call->on_done = on_done;
    call->context = server;
    call_schedule(call, step);
}

static bool is_whole(Server *server, Arena *arena, const Value *built_in)
{
    const Collection *collection =
        server_collection(server, schema_resource(RBAC_VERSION, value_text_at(built_in, "kind")));
    const Record *stored = collection_get(collection, record_path(arena, value_text_at(built_in, "metadata.namespace"),
                                                                  value_text_at(built_in, "metadata.name")));
    return stored && !role_mend(arena, record_print(arena, stored, 0), built_in);
}

size_t roles_restore(Server *server, CallDone *on_done)
{
    g_auto(Arena) arena = {0};
    size_t count = 0;
    for (const char *line = built_in_roles, *end; (end = strchr(line, '\n')); line = end + 1) {
        arena_reset(&arena);
        const Value *built_in = wire_json_read(&arena, (Bytes){line, end - line}, WIRE_WHOLE, NULL);
        if (is_whole(server, &arena, built_in))
            continue;
        start(server, built_in, restore, built_in, on_done);
        count++;
    }
    return count;
}

/* If the role has changed meanwhile, that change has started another round. */
static void set_rules(Call *call)
{
    if (!commit_take_turn(call, call->collection, call_path(call)))
        return;
    const Record *old = collection_get(call->collection, call_path(call));
    Value *role = old ? record_open(call->scratch, old, call->route.resource) : NULL;
    if (!value_get(role, "aggregationRule")) {
        answer_written(call);
        return;
    }
    value_set(role, "rules", value_copy(call->scratch, call->given));
    commit_put(call, call->collection, old, role, answer_written);
}

static void on_aggregated(void *context, const Call *call, const char *failure)
{
    Server *server = context;
    if (!failure)
        return;
    log_warning("cannot aggregate a ClusterRole", "name", call->route.name, "err", failure);
    timer_start(server->aggregation, PAUSE_AFTER_FAILURE);
}

void roles_aggregate(void *context)
{
    Server *server = context;
    if (!server->is_current)
        return;
    g_auto(Arena) arena = {0};
    ClusterRoles all = {0};
    GTree *records = server_collection(server, schema_resource(RBAC_VERSION, "ClusterRole"))->by_path;
    for (GTreeNode *node = g_tree_node_first(records); node; node = g_tree_node_next(node))
        span_append(&arena, all, record_print(&arena, g_tree_node_value(node), 0));
    SPAN_EACH (role, all) {
        if (!value_get(*role, "aggregationRule"))
            continue;
        const Value *rules = role_aggregate(&arena, *role, all), *present = value_get(*role, "rules");
        if ((value_first(rules) || value_first(present)) && !value_equal(rules, present))
            start(server, *role, set_rules, rules, on_aggregated);
    }
}
