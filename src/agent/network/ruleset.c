#include "agent/network/ruleset.h"

#include <netinet/in.h>

#include "base/hash.h"

#define IN_TABLE "ip " RULES_TABLE

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Part *)a)->name, ((const Part *)b)->name);
}

static int by_name_and_key(const void *a, const void *b)
{
    return by_name(a, b) ?: strcmp(((const Part *)a)->head, ((const Part *)b)->head);
}

static bool places_equal(Place a, Place b)
{
    return a.address == b.address && a.port == b.port;
}

static guint frontend_hash(const void *key)
{
    const Frontend *frontend = key;
    return (guint)hash_mix(frontend->place.address, frontend->place.port);
}

static gboolean frontends_coincide(const void *a, const void *b)
{
    const Frontend *left = a, *right = b;
    return left->protocol == right->protocol && places_equal(left->place, right->place);
}

Ruleset *ruleset_new(void)
{
    Ruleset *ruleset = g_new0(Ruleset, 1);
    for (PartKind kind = 0; kind < PART_KINDS; kind++)
        ruleset->parts[kind] = g_tree_new(kind == PART_ELEMENT ? by_name_and_key : by_name);
    ruleset->frontends = g_hash_table_new(frontend_hash, frontends_coincide);
    return ruleset;
}

void ruleset_free(Ruleset *ruleset)
{
    if (!ruleset)
        return;
    for (PartKind kind = 0; kind < PART_KINDS; kind++)
        g_tree_unref(ruleset->parts[kind]);
    g_hash_table_unref(ruleset->frontends);
    arena_clear(&ruleset->arena);
    g_free(ruleset);
}

static const Part *find_part(const Ruleset *ruleset, PartKind kind, const Part *like)
{
    return ruleset ? g_tree_lookup(ruleset->parts[kind], like) : NULL;
}

bool ruleset_add(Ruleset *ruleset, PartKind kind, Part part)
{
    if (find_part(ruleset, kind, &part))
        return false;
    Part *kept = arena_copy(&ruleset->arena, &part, sizeof part);
    g_tree_insert(ruleset->parts[kind], kept, kept);
    for (const char *end = part.body; kind == PART_CHAIN && (end = strchr(end, '\n')); end++)
        ruleset->n_rules++;
    return true;
}

void ruleset_add_frontend(Ruleset *ruleset, Frontend frontend)
{
    g_hash_table_add(ruleset->frontends, arena_copy(&ruleset->arena, &frontend, sizeof frontend));
}

/* counterpart is the part of that name in the other ruleset, or NULL. */
typedef void Step(GString *script, const Part *part, const Part *counterpart);

static void for_differences(GString *script, const Ruleset *ruleset, const Ruleset *other, PartKind kind, Step *step)
{
    for (GTreeNode *node = ruleset ? g_tree_node_first(ruleset->parts[kind]) : NULL; node;
         node = g_tree_node_next(node)) {
        const Part *part = g_tree_node_value(node), *counterpart = find_part(other, kind, part);
        if (!counterpart || g_strcmp0(part->body, counterpart->body) != 0)
            step(script, part, counterpart);
    }
}

static void put_set(GString *script, const Part *set, const Part *old)
{
    if (old)
        g_string_append_printf(script, "flush set " IN_TABLE " %s\n", set->name);
    else
        g_string_append_printf(script, "add %s " IN_TABLE " %s { %s; }\n", strstr(set->head, " : ") ? "map" : "set",
                               set->name, set->head);
    if (set->body && *set->body)
        g_string_append_printf(script, "add element " IN_TABLE " %s { %s }\n", set->name, set->body);
}

static void open_chain(GString *script, const Part *chain, const Part *old)
{
    g_string_append_printf(script, "%s chain " IN_TABLE " %s", old ? "flush" : "add", chain->name);
    if (chain->head && !old)
        g_string_append_printf(script, " { %s; }", chain->head);
    g_string_append_c(script, '\n');
}

static void fill_chain(GString *script, const Part *chain, G_GNUC_UNUSED const Part *old)
{
    for (const char *rule = chain->body, *end; (end = strchr(rule, '\n')); rule = end + 1)
        g_string_append_printf(script, "add rule " IN_TABLE " %s %.*s\n", chain->name, (int)(end - rule), rule);
}

static void delete_element(GString *script, const Part *element, G_GNUC_UNUSED const Part *successor)
{
    g_string_append_printf(script, "delete element " IN_TABLE " %s { %s }\n", element->name, element->head);
}

static void add_element(GString *script, const Part *element, G_GNUC_UNUSED const Part *old)
{
    g_string_append_printf(script, "add element " IN_TABLE " %s { %s%s%s }\n", element->name, element->head,
                           element->body ? " : " : "", element->body ?: "");
}

static void empty_chain(GString *script, const Part *chain, const Part *successor)
{
    if (!successor)
        g_string_append_printf(script, "flush chain " IN_TABLE " %s\n", chain->name);
}

static void delete_chain(GString *script, const Part *chain, const Part *successor)
{
    if (!successor)
        g_string_append_printf(script, "delete chain " IN_TABLE " %s\n", chain->name);
}

static void delete_set(GString *script, const Part *set, const Part *successor)
{
    if (!successor)
        g_string_append_printf(script, "delete set " IN_TABLE " %s\n", set->name);
}

/* A thing is made before what refers to it, and deleted after. */
GString *ruleset_script(const Ruleset *before, const Ruleset *after)
{
    GString *script =
        g_string_new(before ? "" : "add table " IN_TABLE "\ndelete table " IN_TABLE "\nadd table " IN_TABLE "\n");
    for_differences(script, after, before, PART_SET, put_set);
    for_differences(script, after, before, PART_CHAIN, open_chain);
    for_differences(script, after, before, PART_CHAIN, fill_chain);
    for_differences(script, before, after, PART_ELEMENT, delete_element);
    for_differences(script, after, before, PART_ELEMENT, add_element);
    for_differences(script, before, after, PART_CHAIN, empty_chain);
    for_differences(script, before, after, PART_CHAIN, delete_chain);
    for_differences(script, before, after, PART_SET, delete_set);
    return script;
}

static const Frontend *frontend_like(const Ruleset *ruleset, const Frontend *like)
{
    return ruleset ? g_hash_table_lookup(ruleset->frontends, like) : NULL;
}

static const Frontend *frontend_of(const Ruleset *ruleset, const Flow *flow, bool asks_this_node)
{
    const Frontend *exact = frontend_like(ruleset, &(Frontend){flow->protocol, flow->asked});
    return exact || !asks_this_node ? exact
                                    : frontend_like(ruleset, &(Frontend){flow->protocol, {0, flow->asked.port}});
}

static bool leads_to(const Frontend *frontend, Place place)
{
    SPAN_EACH (backend, frontend->backends) {
        if (places_equal(*backend, place))
            return true;
    }
    return false;
}

/* A TCP connection that stands is left to end by itself. UDP has no end, and neither has a SYN that is repeated. */
bool ruleset_outdates(const Ruleset *before, const Ruleset *after, const Flow *flow, bool asks_this_node)
{
    if (flow->protocol != IPPROTO_UDP && flow->was_answered)
        return false;
    const Frontend *frontend = frontend_of(after, flow, asks_this_node);
    return frontend ? !leads_to(frontend, flow->answering) : frontend_of(before, flow, asks_this_node) != NULL;
}

static bool has_lost_backends(const Frontend *old, const Frontend *successor)
{
    SPAN_EACH (backend, old->backends) {
        if (!successor || !leads_to(successor, *backend))
            return true;
    }
    return false;
}

bool ruleset_may_outdate(const Ruleset *before, const Ruleset *after)
{
    if (!before)
        return true;
    GHashTableIter each;
    void *key;
    for (g_hash_table_iter_init(&each, after->frontends); g_hash_table_iter_next(&each, &key, NULL);) {
        if (!frontend_like(before, key))
            return true;
    }
    for (g_hash_table_iter_init(&each, before->frontends); g_hash_table_iter_next(&each, &key, NULL);) {
        const Frontend *old = key;
        if (old->protocol == IPPROTO_UDP && has_lost_backends(old, frontend_like(after, old)))
            return true;
    }
    return false;
}
