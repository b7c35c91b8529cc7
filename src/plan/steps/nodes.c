/* berth's own steps: fail nodes and add nodes */
#include "control/documents.h"
#include "control/nodes/condition_taints.h"
#include "plan/steps/verb.h"

enum { MOST_NEW_NODES = 10000, LONGEST_STEM = 48 }; /* A stem and its suffix must fit in a label value. */

static bool run_fail_nodes(const Run *run)
{
    Objects nodes;
    if (!lookup_selected(run, &nodes))
        return false;
    SPAN_EACH (node, nodes)
        world_fail_node(run->world, (const Node *)*node);
    return true;
}

static bool parse_add(const Parse *parse, Words arguments)
{
    const Step *step = parse->step;
    if (arguments.n > 0)
        return parse_fail(parse, "\"%s\" is one word too many; write add nodes %s", arguments.items[0],
                          step->verb->usage);
    if (!step->options[OPTION_LIKE])
        return parse_fail(parse, "it needs --like NAME, the node to copy");
    int64_t count = flags_number(step, OPTION_COUNT, 1);
    return (count >= 1 && count <= MOST_NEW_NODES) ||
           parse_fail(parse, "--count must be from 1 to %d, not %s", MOST_NEW_NODES, step->options[OPTION_COUNT]);
}

static Value *new_document(const Run *run, Arena *arena, Kind kind, const char *name)
{
    Value *document = value_new(arena, VALUE_MAP), *metadata = document_map(arena, document, "metadata");
    Request request = {.rng = &run->world->rng, .arena = arena};
    value_set_text(arena, document, "apiVersion", kind_api_version(kind));
    value_set_text(arena, document, "kind", kind_name(kind));
    value_set_text(arena, metadata, "name", name);
    value_set_text(arena, metadata, "uid", registry_generate_uid(&request));
    value_set_text(arena, metadata, "creationTimestamp", instant_format(arena, run->world->now));
    return document;
}

static void copy_part(Arena *arena, Value *to, const Value *from, const char *path, const char *key)
{
    const Value *part = value_get(value_at(from, path), key);
    if (part)
        value_set(document_map(arena, to, path), key, value_copy(arena, part));
}

/* A new node has pulled no image. */
static void add_node(const Run *run, const Object *model, const char *name, Arena *arena)
{
    Value *node = new_document(run, arena, KIND_NODE, name);
    const Value *source = object_document(arena, model);
    Symbol hostname = labels_find(model->labels, LABEL_HOSTNAME);
    SPAN_EACH (label, *model->labels) { /* Storage drivers, too, label a node with its name. */
        bool is_its_name = (label->value == model->name || label->value == hostname) &&
                           (g_str_has_suffix(label->key, "/hostname") || g_str_has_suffix(label->key, "/node") ||
                            g_str_has_suffix(label->key, "/nodename"));
        document_label(arena, node, label->key, is_its_name ? name : label->value);
    }
    VALUE_EACH (taint, value_at(source, "spec.taints")) {
        if (!taint_is_transient(value_text_at(taint, "key")))
            value_append(value_ensure(arena, document_map(arena, node, "spec"), "taints", VALUE_LIST),
                         value_copy(arena, taint));
    }
    copy_part(arena, node, source, "status", "capacity");
    copy_part(arena, node, source, "status", "allocatable");
    copy_part(arena, node, source, "status", "nodeInfo");
    world_store(run->world, object_new(KIND_NODE, node));
}

static void add_csi_node(const Run *run, const Object *model, const char *name, Arena *arena)
{
    const Object *drivers = catalog_get(run->world->catalog, KIND_CSI_NODE, SYMBOL_EMPTY, model->name);
    if (!drivers)
        return;
    Value *copy = new_document(run, arena, KIND_CSI_NODE, name);
    const Value *source = object_document(arena, drivers);
    copy_part(arena, copy, source, "metadata", "annotations");
    copy_part(arena, copy, source, "spec", "drivers");
    world_store(run->world, object_new(KIND_CSI_NODE, copy));
}

static void warn_of_unknown_daemons(const Run *run, const Object *model)
{
    const Catalog *catalog = run->world->catalog;
    CATALOG_EACH (Object, pod, catalog_on_node(catalog, KIND_POD, model->name)) {
        if (pod->owner.kind == KIND_DAEMON_SET &&
            !catalog_get(catalog, KIND_DAEMON_SET, pod->namespace, pod->owner.name)) {
            run_remark(run, "the new nodes get no pod of a DaemonSet that the input lacks, so they have too much room");
            return;
        }
    }
}

static bool run_add(const Run *run)
{
    const char *like = run->step->options[OPTION_LIKE], *slash = strchr(like, '/');
    if (slash && schema_resource_named(arena_strndup(run->arena, like, slash - like)) == kind_resource(KIND_NODE))
        like = slash + 1;
    const Object *model = lookup_named(run, KIND_NODE, "", like);
    if (!model)
        return false;
    int stem = (int)MIN(strcspn(like, "."), LONGEST_STEM);
    g_auto(Arena) arena = {0};
    for (int64_t left = flags_number(run->step, OPTION_COUNT, 1), number = 1; left > 0; number++) {
        const char *name = arena_printf(&arena, "%.*s-new-%" G_GINT64_FORMAT, stem, like, number);
        if (!catalog_find(run->world->catalog, KIND_NODE, "", name)) {
            add_csi_node(run, model, name, &arena);
            add_node(run, model, name, &arena);
            left--;
        }
        arena_reset(&arena);
    }
    warn_of_unknown_daemons(run, model);
    return true;
}

const StepVerb fail_nodes_verb = {"fail nodes", "NAME..., or -l SELECTOR", TAKES(SELECTOR) | TAKES(ALL),
                                  selection_parse_nodes, run_fail_nodes};
const StepVerb add_nodes_verb = {"add nodes", "--like NAME --count N", TAKES(LIKE) | TAKES(COUNT), parse_add, run_add};
