/* NodeAffinity keeps a pod to the nodes that its nodeSelector and required node affinity select, and draws it to those
 * that it prefers. A profile may add affinity of its own. */
#include "engine/plugins/node_affinity.h"

#include "api/validation/syntax.h"
#include "engine/selection.h"

static void append_label(GString *out, const Node *node, Symbol key)
{
    Symbol value = labels_get(node->meta.labels, key);
    g_autofree char *text = value ? g_strdup_printf("has %s=%s", key, value) : g_strdup_printf("has no label %s", key);
    if (!strstr(out->str, text))
        g_string_append_printf(out, "%s%s", out->len ? ", " : "", text);
}

static void describe_label(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Requirement *requirement = finding->culprit;
    GString *rule = g_string_new("nodeSelector needs the label "), *fact = g_string_new(NULL);
    requirement_format(rule, requirement);
    append_label(fact, host->node, requirement->key);
    objection->culprit = (Culprit){CULPRIT_NODE_SELECTOR, requirement->key};
    objection->rule = cycle_keep_text(cycle, rule);
    objection->fact = cycle_keep_text(cycle, fact);
}

static void describe_terms(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const NodeSelector *selector = finding->culprit;
    bool is_own = selector == &cycle->spec->node_affinity.required;
    GString *rule = g_string_new(is_own ? "node affinity needs " : "the scheduler's profile needs ");
    GString *fact = g_string_new(NULL);
    objection->culprit.kind = is_own ? CULPRIT_NODE_AFFINITY : CULPRIT_OTHER;
    node_selector_format(rule, selector);
    SPAN_EACH (term, *selector) {
        SPAN_EACH (requirement, term->labels) {
            if (!requirement_accepts(requirement, labels_get(host->node->meta.labels, requirement->key)))
                append_label(fact, host->node, requirement->key);
        }
    }
    objection->rule = cycle_keep_text(cycle, rule);
    objection->fact = cycle_keep_text(cycle, fact);
}

static const char mismatch[] = "node(s) didn't match Pod's node affinity/selector";
static const Reason lacks_label = {.text = mismatch, .describe = describe_label};
static const Reason fails_terms = {.text = mismatch, .describe = describe_terms};
static const Reason fails_profile = {.text = "node(s) didn't match scheduler-enforced node affinity",
                                     .describe = describe_terms};

/* Whether each of the term's In requirements on the name lists it. */
static bool term_allows_name(const NodeTerm *term, Symbol name)
{
    SPAN_EACH (requirement, term->fields) {
        if (requirement->op == OP_IN && !requirement_accepts(requirement, name))
            return false;
    }
    return true;
}

/* Where every term names its nodes, as a DaemonSet's pods do, kube-scheduler tries no others and words them apart.
 * Returns false when the terms leave no name. */
static bool find_named_nodes(Cycle *cycle, const NodeSelector *required)
{
    SPAN_EACH (term, *required) {
        if (!selector_anchor(&term->fields))
            return true;
    }
    bool any_name = false;
    cycle->named_nodes = bitset_new(cycle->arena, cycle->cluster->width);
    SPAN_EACH (term, *required) {
        SPAN_EACH (name, selector_anchor(&term->fields)->values) {
            if (!term_allows_name(term, *name))
                continue;
            any_name = true;
            const Host *host = cluster_host(cycle->cluster, *name);
            if (host)
                bitset_put(cycle->named_nodes, host->slot, true);
        }
    }
    return any_name;
}

static const void *study_filter(Cycle *cycle)
{
    const PodSpec *spec = cycle->spec;
    bool has_rules = spec->node_affinity.required.given || spec->node_selector.n > 0 ||
                     cycle->profile->added_affinity.required.given;
    return has_rules ? spec : NULL;
}

static const void *prepare_filter(Cycle *cycle, const void *notes)
{
    const NodeSelector *required = &cycle->spec->node_affinity.required;
    if (required->n > 0 && !find_named_nodes(cycle, required))
        return cycle_refuse(cycle, PLUGIN_NODE_AFFINITY, "pod affinity terms conflict",
                            "each term of the node affinity requires two different node names at once");
    return notes;
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    const Object *node = &site->host->node->meta;
    const NodeSelector *added = &cycle->profile->added_affinity.required, *own = &cycle->spec->node_affinity.required;
    if (!node_selector_matches(added, node->name, node->labels))
        cycle_object(cycle, (Finding){.reason = &fails_profile, .culprit = added});
    SPAN_EACH (requirement, cycle->spec->node_selector) {
        if (!requirement_accepts(requirement, labels_get(node->labels, requirement->key)))
            cycle_object(cycle, (Finding){.reason = &lacks_label, .culprit = requirement});
    }
    if (!node_selector_matches(own, node->name, node->labels))
        cycle_object(cycle, (Finding){.reason = &fails_terms, .culprit = own});
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    keep_matching_any_term(cycle->cluster, nodes, &cycle->profile->added_affinity.required, cycle->arena);
    keep_selected_by_spec(cycle->cluster, nodes, cycle->spec, cycle->arena);
}

static void part_by_reason(Cycle *cycle, const void *state, Partition *nodes)
{
    Bitset in_profile = bitset_clone(cycle->arena, cycle->cluster->present);
    keep_matching_any_term(cycle->cluster, in_profile, &cycle->profile->added_affinity.required, cycle->arena);
    partition_by_set(nodes, in_profile);
}

/* Exact texts of kube-scheduler 1.34.3. */
static const char not_a_number[] = "for 'Gt', 'Lt' operators, the value must be an integer";
static const char not_a_label_value[] =
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and "
    "end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is "
    "'(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";

typedef struct {
    GString *text;
    size_t n;
    const char *advice; /* On the first. */
} Complaints;

static void complain(Arena *arena, Complaints *complaints, const char *path, const Requirement *requirement)
{
    SPAN_EACH (value, requirement->values) {
        bool needs_number = requirement->op == OP_MALFORMED, is_label = !syntax_label_value(*value);
        ptrdiff_t i = value - requirement->values.items;
        if (needs_number && !g_ascii_string_to_signed(*value, 10, INT64_MIN, INT64_MAX, NULL, NULL))
            g_string_append_printf(complaints->text, "%s%s.values[%td]: Invalid value: \"%s\": %s",
                                   complaints->n++ ? ", " : "", path, i, *value, not_a_number);
        if (!is_label)
            g_string_append_printf(complaints->text, "%s%s.values[%td][%s]: Invalid value: \"%s\": %s",
                                   complaints->n++ ? ", " : "", path, i, requirement->key, *value, not_a_label_value);
        if (complaints->n > 0 && !complaints->advice)
            complaints->advice = arena_printf(
                arena, "preferred node affinity compares %s with \"%s\", which is not %s, so no node can be scored",
                requirement->key, *value, needs_number ? "a whole number from 0 up" : "a label value");
    }
}

void node_affinity_fail_scoring(Cycle *cycle)
{
    const NodeAffinity *affinity = &cycle->spec->node_affinity;
    Complaints complaints = {g_string_new(NULL)};
    SPAN_EACH (preference, affinity->preferred) {
        SPAN_EACH (requirement, preference->term.labels) {
            const char *path =
                arena_printf(cycle->arena, "[%td].matchExpressions[%td]", preference - affinity->preferred.items,
                             requirement - preference->term.labels.items);
            complain(cycle->arena, &complaints, path, requirement);
        }
    }
    if (complaints.n > 1)
        g_string_append_c(g_string_prepend_c(complaints.text, '['), ']');
    g_string_prepend(complaints.text, "running PreScore plugin \"NodeAffinity\": ");
    cycle_refuse(cycle, PLUGIN_NODE_AFFINITY, cycle_keep_text(cycle, complaints.text), complaints.advice);
    cycle->has_failed = true;
}

typedef SPAN(PreferredNodeTerm) Preferences;

static const void *study_score(Cycle *cycle)
{
    const NodeAffinity *added = &cycle->profile->added_affinity, *own = &cycle->spec->node_affinity;
    if (added->preferred.n + own->preferred.n == 0)
        return NULL;
    Preferences *all = arena_new(cycle->lasting, Preferences, 1);
    SPAN_EACH (preference, added->preferred)
        span_append(cycle->lasting, *all, *preference);
    SPAN_EACH (preference, own->preferred)
        span_append(cycle->lasting, *all, *preference);
    return all;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    int64_t sum = 0;
    SPAN_EACH (preference, *(const Preferences *)state) {
        if (node_term_matches(&preference->term, host->node->meta.name, host->node->meta.labels))
            sum += preference->weight;
    }
    return sum;
}

static Bitset preferred_by(Cycle *cycle, const PreferredNodeTerm *preference)
{
    Bitset nodes = bitset_clone(cycle->arena, cycle->cluster->present);
    keep_matching_term(cycle->cluster, nodes, &preference->term, cycle->arena);
    return nodes;
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    SPAN_EACH (preference, *(const Preferences *)state)
        cycle->cluster->kernels->add_on(column, preferred_by(cycle, preference), preference->weight);
    return true;
}

static void part_by_score(Cycle *cycle, const void *state, Partition *nodes)
{
    SPAN_EACH (preference, *(const Preferences *)state)
        partition_by_set(nodes, preferred_by(cycle, preference));
}

static int64_t normalize(int64_t sum, int64_t least, int64_t most)
{
    return most > 0 ? 100 * sum / most : 0;
}

const Plugin node_affinity_plugin = {
    .basis = BASIS_NODE,
    .study_filter = study_filter,
    .prepare_filter = prepare_filter,
    .filter = filter,
    .narrow = narrow,
    .part_by_reason = part_by_reason,
    .study_score = study_score,
    .score = score,
    .score_all = score_all,
    .part_by_score = part_by_score,
    .normalize = normalize,
};
