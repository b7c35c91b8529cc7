#include "base/spelling.h"
#include "plan/audit/mistakes.h"

enum {
    MOST_CANDIDATES = 500, /* For a spelling, so that many mistakes on many nodes stay cheap. */
    SECONDS_IN_A_DAY = 24 * 3600,
};

typedef struct {
    Survey *survey;
    const Template *template;
    Arena *arena;
} Check;

static void report(const Check *check, RuleId rule, const char *key, Severity severity, const char *message,
                   const char *cause)
{
    ledger_add(check->survey->ledger, rule, check->template->subject, key, severity, message, cause);
}

static const char *suggestion(Arena *arena, const Spelling *spelling)
{
    return spelling->best ? arena_printf(arena, "; did you mean %s?", spelling->best) : "";
}

static void check_node_name(const Check *check)
{
    const char *name = check->template->node_name;
    if (!*name || catalog_find(check->survey->catalog, KIND_NODE, "", name))
        return;
    Objects nodes = check->survey->nodes;
    Spelling spelling = {.typed = name};
    for (size_t i = 0; i < MIN(nodes.n, MOST_CANDIDATES); i++)
        spelling_consider(&spelling, nodes.items[i]->name);
    report(check, RULE_MISSING_NODE, "", SEVERITY_ERROR,
           arena_printf(check->arena, "nodeName is %s, and there is no such node%s", name,
                        suggestion(check->arena, &spelling)),
           "such a pod never starts, gets no message, and is deleted after about a minute");
}

/* Also finds topology.kubernetes.io/zone for plain "zone". */
static Spelling spell_label_key(const Survey *survey, const char *key)
{
    Spelling spelling = {.typed = key};
    const char *with_prefix = NULL;
    for (size_t i = 0; i < MIN(survey->labels.uses.n, MOST_CANDIDATES); i++) {
        const char *known = survey->labels.uses.items[i]->key, *slash = strchr(known, '/');
        spelling_consider(&spelling, known);
        if (slash && g_ascii_strcasecmp(slash + 1, strchr(key, '/') ? strchr(key, '/') + 1 : key) == 0)
            with_prefix = known;
    }
    spelling.best = spelling.best ? spelling.best : with_prefix;
    return spelling;
}

static void check_topology_key(const Check *check, Symbol key, const char *rule, bool is_hard, const char *effect)
{
    const Survey *survey = check->survey;
    if (key_uses_find(&survey->labels, key))
        return;
    Spelling spelling = spell_label_key(survey, key);
    /* Published manifests often wish for zones, in case there are any. */
    bool is_a_wish = !is_hard && !spelling.best && (g_str_equal(key, LABEL_ZONE) || g_str_equal(key, LABEL_REGION));
    const char *hint =
        key_uses_find(&survey->taints, key) ? "; it is only a taint" : suggestion(check->arena, &spelling);
    report(check, RULE_UNKNOWN_TOPOLOGY_KEY, key,
           is_hard     ? SEVERITY_ERROR
           : is_a_wish ? SEVERITY_INFO
                       : SEVERITY_WARNING,
           arena_printf(check->arena, "its %s goes by the label %s, which no node has%s", rule, key, hint), effect);
}

static void check_topology_keys(const Check *check)
{
    static const char no_node[] = "no node can satisfy the rule", no_effect[] = "the rule does nothing";
    const PodSpec *spec = check->template->spec;
    const struct {
        PodTerms terms;
        const char *rule;
        bool is_hard;
        const char *effect;
    } kinds[] = {
        {spec->affinity.required, "required pod affinity", true, no_node},
        {spec->anti_affinity.required, "required pod anti-affinity", true,
         "the rule does nothing, so the pods that it should keep apart may share a node"},
        {spec->affinity.preferred, "preferred pod affinity", false, no_effect},
        {spec->anti_affinity.preferred, "preferred pod anti-affinity", false, no_effect},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        SPAN_EACH (term, kinds[i].terms)
            check_topology_key(check, term->topology_key, kinds[i].rule, kinds[i].is_hard, kinds[i].effect);
    }
    SPAN_EACH (constraint, spec->spread)
        check_topology_key(check, constraint->topology_key, "spread constraint", constraint->is_hard,
                           constraint->is_hard ? no_node : no_effect);
}

/* The first value of use that the requirement accepts, or with !verdict refuses. NULL for none. use may be NULL. */
static Symbol first_value(const KeyUse *use, const Requirement *requirement, bool verdict)
{
    for (size_t i = 0; use && i < use->values.n; i++) {
        if (requirement_accepts(requirement, use->values.items[i]) == verdict)
            return use->values.items[i];
    }
    return NULL;
}

/* The requirement singles out no node by its labels, and would single some out if taints counted. */
static void check_taint_as_label(const Check *check, const Requirement *requirement, Severity severity)
{
    const KeyUse *taint = key_uses_find(&check->survey->taints, requirement->key);
    bool seeks = !requirement_accepts(requirement, NULL);
    Symbol value = first_value(taint, requirement, seeks);
    if (!value || first_value(key_uses_find(&check->survey->labels, requirement->key), requirement, seeks))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    requirement_format(text, requirement);
    report(check, RULE_TAINT_AS_LABEL, requirement->key, seeks ? severity : SEVERITY_WARNING,
           arena_printf(check->arena, "it selects nodes by %s, which %s", text->str,
                        seeks ? "no node's labels match" : "rules out no node"),
           arena_printf(check->arena, "%s%s%s is only a taint, and selectors do not see taints", requirement->key,
                        *value ? "=" : "", value));
}

static void check_compared_values(const Check *check, const Requirement *requirement, Severity severity)
{
    const KeyUse *label = key_uses_find(&check->survey->labels, requirement->key);
    Symbol word = NULL;
    bool has_number = false;
    for (size_t i = 0; label && i < label->values.n; i++) {
        bool is_number = g_ascii_string_to_signed(label->values.items[i], 10, INT64_MIN, INT64_MAX, NULL, NULL);
        has_number = has_number || is_number;
        word = word || is_number ? word : label->values.items[i];
    }
    if (word)
        report(check, RULE_NOT_A_NUMBER, requirement->key, has_number ? SEVERITY_WARNING : severity,
               arena_printf(check->arena, "it asks for %s %s %s, but %s nodes that have the label hold no whole number",
                            requirement->key, requirement->op == OP_GT ? "Gt" : "Lt", requirement->values.items[0],
                            has_number ? "some" : "the"),
               arena_printf(check->arena, "a node with %s=%s never matches", requirement->key, word));
}

static void check_selector(const Check *check, Selector selector, Severity severity)
{
    SPAN_EACH (requirement, selector) {
        if (requirement->op == OP_MALFORMED && requirement->values.n > 0)
            report(check, RULE_NOT_A_NUMBER, requirement->key, SEVERITY_ERROR,
                   arena_printf(check->arena, "its node affinity compares the label %s with \"%s\"", requirement->key,
                                requirement->values.items[0]),
                   "Gt and Lt take a whole number with no sign, so the term matches no node");
        else if (requirement->op == OP_GT || requirement->op == OP_LT)
            check_compared_values(check, requirement, severity);
        check_taint_as_label(check, requirement, severity);
    }
}

static void check_node_selectors(const Check *check)
{
    const PodSpec *spec = check->template->spec;
    check_selector(check, spec->node_selector, SEVERITY_ERROR);
    SPAN_EACH (term, spec->node_affinity.required) /* Any one of several terms is enough. */
        check_selector(check, term->labels, spec->node_affinity.required.n > 1 ? SEVERITY_WARNING : SEVERITY_ERROR);
    SPAN_EACH (preference, spec->node_affinity.preferred)
        check_selector(check, preference->term.labels, SEVERITY_WARNING);
}

static void check_dead_node_toleration(const Check *check, const char *key)
{
    Taint taint = {symbol_in(check->arena, key), SYMBOL_EMPTY, EFFECT_NO_EXECUTE};
    const Toleration *toleration = tolerations_match(check->template->spec->tolerations, &taint);
    if (!toleration || (toleration->has_seconds && toleration->seconds < SECONDS_IN_A_DAY))
        return;
    const char *stay = toleration->has_seconds
                           ? arena_printf(check->arena, "for %" G_GINT64_FORMAT " s", toleration->seconds)
                           : "for ever";
    report(check, RULE_DEAD_NODE_TOLERATION, "", SEVERITY_WARNING,
           arena_printf(check->arena, "a pod stays on a dead node %s, where the default is 300 s", stay),
           arena_printf(check->arena, "%s %s:NoExecute",
                        *toleration->key ? "it tolerates" : "a toleration with no key also tolerates", key));
}

void placement_check(Survey *survey, const Template *template)
{
    Check check = {survey, template, &survey->arena};
    if (!template->belongs_to_node) {
        check_dead_node_toleration(&check, TAINT_UNREACHABLE);
        check_dead_node_toleration(&check, TAINT_NOT_READY);
    }
    check_node_selectors(&check);
    if (survey->nodes.n > 0) {
        check_node_name(&check);
        check_topology_keys(&check);
    }
}
