#include "api/selector.h"

#include "api/validation/syntax.h"
#include "base/text.h"

static bool parse_integer(const char *text, int64_t *integer)
{
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, integer, NULL);
}

static Operator operator_named(const char *name)
{
    static const char *const names[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    Operator op = OP_IN;
    while (op < OP_MALFORMED && !text_equal(names[op], name))
        op++;
    return op;
}

/* A bound must also be a label value, so it has no sign. */
static bool is_bound(Symbols values)
{
    int64_t bound;
    return values.n == 1 && g_ascii_isdigit(*values.items[0]) && parse_integer(values.items[0], &bound);
}

static Requirement read_expression(Arena *arena, const Value *expression)
{
    Requirement requirement = {
        .key = symbol_in(arena, value_text_at(expression, "key")),
        .op = operator_named(value_text_at(expression, "operator")),
    };
    const Value *values = value_get(expression, "values");
    span_reserve(arena, requirement.values, value_count(values));
    VALUE_EACH (value, values)
        *span_next(requirement.values) = symbol_in(arena, value_text(value));
    if ((requirement.op == OP_GT || requirement.op == OP_LT) && !is_bound(requirement.values))
        requirement.op = OP_MALFORMED;
    return requirement;
}

static Selector read_parts(Arena *arena, const Value *map, const Value *expressions)
{
    Selector selector = {0};
    if (!value_is(map, VALUE_MAP))
        map = NULL;
    span_reserve(arena, selector, value_count(map) + value_count(expressions));
    VALUE_EACH (member, map) {
        Symbol *value = arena_new(arena, Symbol, 1);
        *value = symbol_in(arena, value_text(member));
        *span_next(selector) = (Requirement){symbol_in(arena, member->key), OP_IN, {value, 1}};
    }
    VALUE_EACH (expression, expressions)
        *span_next(selector) = read_expression(arena, expression);
    return selector;
}

Selector selector_read(Arena *arena, const Value *label_selector)
{
    if (!label_selector)
        return (Selector){.absent = true};
    return read_parts(arena, value_get(label_selector, "matchLabels"), value_get(label_selector, "matchExpressions"));
}

Selector selector_read_map(Arena *arena, const Value *map)
{
    return map ? read_parts(arena, map, NULL) : (Selector){.absent = true};
}

Selector selector_and(Arena *arena, Selector a, Selector b)
{
    Selector both = {.absent = a.absent || b.absent};
    span_reserve(arena, both, a.n + b.n);
    SPAN_EACH (requirement, a)
        *span_next(both) = *requirement;
    SPAN_EACH (requirement, b)
        *span_next(both) = *requirement;
    return both;
}

Selector selector_copy(Arena *arena, Selector selector)
{
    Selector copy = {.absent = selector.absent};
    span_reserve(arena, copy, selector.n);
    SPAN_EACH (requirement, selector) {
        *span_next(copy) = (Requirement){symbol_in(arena, requirement->key), requirement->op,
                                         symbols_copy(arena, requirement->values)};
    }
    return copy;
}

bool requirement_accepts(const Requirement *requirement, Symbol value)
{
    int64_t number, bound;
    switch (requirement->op) {
    case OP_IN:
        return symbols_contain(requirement->values, value);
    case OP_NOT_IN:
        return !symbols_contain(requirement->values, value);
    case OP_EXISTS:
        return value != NULL;
    case OP_DOES_NOT_EXIST:
        return value == NULL;
    case OP_GT:
    case OP_LT:
        return value && parse_integer(value, &number) && parse_integer(requirement->values.items[0], &bound) &&
               (requirement->op == OP_GT ? number > bound : number < bound);
    default:
        return false;
    }
}

bool selector_matches(const Selector *selector, const LabelSet *labels)
{
    SPAN_EACH (requirement, *selector) {
        if (!requirement_accepts(requirement, labels_get(labels, requirement->key)))
            return false;
    }
    return !selector->absent;
}

const Requirement *selector_anchor(const Selector *selector)
{
    SPAN_EACH (requirement, *selector) {
        if (requirement->op == OP_IN)
            return requirement;
    }
    return NULL;
}

void requirement_format(GString *out, const Requirement *requirement)
{
    static const struct {
        const char *before_one, *before_many;
    } signs[] = {
        [OP_IN] = {"=", " in ("},
        [OP_NOT_IN] = {"!=", " notin ("},
        [OP_GT] = {">"},
        [OP_LT] = {"<"},
        [OP_MALFORMED] = {NULL, " compared with ("},
    };
    g_string_append(out, requirement->op == OP_DOES_NOT_EXIST ? "!" : "");
    g_string_append(out, requirement->key);
    if (requirement->op == OP_EXISTS || requirement->op == OP_DOES_NOT_EXIST)
        return;
    bool one = requirement->values.n == 1 && signs[requirement->op].before_one;
    g_string_append(out, one ? signs[requirement->op].before_one : signs[requirement->op].before_many);
    SPAN_EACH (value, requirement->values) {
        g_string_append(out, value == requirement->values.items ? "" : ",");
        g_string_append(out, *value);
    }
    g_string_append(out, one ? "" : ")");
}

void selector_format(GString *out, const Selector *selector)
{
    if (selector->absent || selector->n == 0) {
        g_string_append(out, selector->absent ? "<no selector>" : "<any labels>");
        return;
    }
    SPAN_EACH (requirement, *selector) {
        g_string_append(out, requirement == selector->items ? "" : ",");
        requirement_format(out, requirement);
    }
}

static NodeTerm read_node_term(Arena *arena, const Value *term)
{
    return (NodeTerm){
        .labels = read_parts(arena, NULL, value_get(term, "matchExpressions")),
        .fields = read_parts(arena, NULL, value_get(term, "matchFields")),
    };
}

NodeSelector node_selector_read(Arena *arena, const Value *node_selector)
{
    NodeSelector selector = {.given = node_selector != NULL};
    VALUE_EACH (term, value_get(node_selector, "nodeSelectorTerms"))
        span_append(arena, selector, read_node_term(arena, term));
    return selector;
}

static bool is_nonsense(Selector selector)
{
    SPAN_EACH (requirement, selector) {
        SPAN_EACH (value, requirement->values) {
            if (requirement->op == OP_MALFORMED || syntax_label_value(*value))
                return true;
        }
    }
    return false;
}

NodeAffinity node_affinity_read(Arena *arena, const Value *node_affinity)
{
    NodeAffinity affinity = {
        .required =
            node_selector_read(arena, value_get(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution")),
    };
    VALUE_EACH (item, value_get(node_affinity, "preferredDuringSchedulingIgnoredDuringExecution")) {
        PreferredNodeTerm preferred = {read_node_term(arena, value_get(item, "preference")),
                                       (int32_t)value_int(value_get(item, "weight"), 0)};
        span_append(arena, affinity.preferred, preferred);
        affinity.prefers_nonsense |= is_nonsense(preferred.term.labels);
    }
    return affinity;
}

bool node_term_matches(const NodeTerm *term, Symbol node_name, const LabelSet *labels)
{
    SPAN_EACH (requirement, term->fields) {
        if (!requirement_accepts(requirement, node_name))
            return false;
    }
    return term->labels.n + term->fields.n > 0 && selector_matches(&term->labels, labels);
}

bool node_selector_matches(const NodeSelector *selector, Symbol node_name, const LabelSet *labels)
{
    SPAN_EACH (term, *selector) {
        if (node_term_matches(term, node_name, labels))
            return true;
    }
    return !selector->given;
}

void node_selector_format(GString *out, const NodeSelector *selector)
{
    SPAN_EACH (term, *selector) {
        g_string_append(out, term == selector->items ? "" : " or ");
        if (term->labels.n + term->fields.n == 0)
            g_string_append(out, "<an empty term>");
        if (term->labels.n)
            selector_format(out, &term->labels);
        g_string_append(out, term->labels.n && term->fields.n ? "," : "");
        if (term->fields.n)
            selector_format(out, &term->fields);
    }
}
