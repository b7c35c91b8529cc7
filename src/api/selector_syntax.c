#include "api/selector_syntax.h"

#include "api/validation/syntax.h"
#include "base/error.h"

#define BLANKS " \t\r\n"

typedef struct {
    const char *at;
    Arena *arena;
    GError **error;
} Scanner;

static bool accept(Scanner *scanner, const char *token)
{
    scanner->at += strspn(scanner->at, BLANKS);
    bool is_there = g_str_has_prefix(scanner->at, token);
    scanner->at += is_there ? strlen(token) : 0;
    return is_there;
}

static bool expected(const Scanner *scanner, const char *what)
{
    if (!*scanner->at)
        return error_set(scanner->error, BERTH_ERROR_USAGE, "expected %s at the end", what);
    return error_set(scanner->error, BERTH_ERROR_USAGE, "expected %s before \"%s\"", what, scanner->at);
}

static const char *take_word(Scanner *scanner)
{
    scanner->at += strspn(scanner->at, BLANKS);
    const char *word = arena_strndup(scanner->arena, scanner->at, strcspn(scanner->at, BLANKS "=!<>(),"));
    scanner->at += strlen(word);
    return word;
}

static bool take_value(Scanner *scanner, Requirement *requirement)
{
    const char *value = take_word(scanner), *problem = syntax_label_value(value);
    bool is_bound = requirement->op == OP_GT || requirement->op == OP_LT;
    if (!problem && is_bound && !g_ascii_string_to_signed(value, 10, 0, INT64_MAX, NULL, NULL))
        problem = "is not a whole number";
    span_append(scanner->arena, requirement->values, symbol_in(scanner->arena, value));
    return !problem || error_set(scanner->error, BERTH_ERROR_USAGE, "the value \"%s\" %s", value, problem);
}

static bool take_set(Scanner *scanner, Requirement *requirement)
{
    const char *start = scanner->at, *word = take_word(scanner);
    if (!g_str_equal(word, "in") && !g_str_equal(word, "notin")) {
        scanner->at = start;
        return expected(scanner, "one of =, ==, !=, in, notin, > and <");
    }
    requirement->op = g_str_equal(word, "in") ? OP_IN : OP_NOT_IN;
    if (!accept(scanner, "("))
        return expected(scanner, "(");
    do {
        if (!take_value(scanner, requirement))
            return false;
    } while (accept(scanner, ","));
    return accept(scanner, ")") || expected(scanner, "a comma or )");
}

static bool take_requirement(Scanner *scanner, Requirement *requirement)
{
    static const struct {
        const char *token;
        Operator op;
    } comparisons[] = {{"==", OP_IN}, {"=", OP_IN}, {"!=", OP_NOT_IN}, {">", OP_GT}, {"<", OP_LT}};
    bool is_negated = accept(scanner, "!");
    const char *key = take_word(scanner), *problem = syntax_label_key(key);
    if (!*key)
        return expected(scanner, "a key");
    if (problem)
        return error_set(scanner->error, BERTH_ERROR_USAGE, "the key \"%s\" %s", key, problem);
    *requirement = (Requirement){symbol_in(scanner->arena, key), is_negated ? OP_DOES_NOT_EXIST : OP_EXISTS};
    scanner->at += strspn(scanner->at, BLANKS);
    if (is_negated || !*scanner->at || *scanner->at == ',')
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons); i++) {
        if (accept(scanner, comparisons[i].token)) {
            requirement->op = comparisons[i].op;
            return take_value(scanner, requirement);
        }
    }
    return take_set(scanner, requirement);
}

bool selector_parse(Arena *arena, const char *text, Selector *selector, GError **error)
{
    Scanner scanner = {text + strspn(text, BLANKS), arena, error};
    *selector = (Selector){0};
    if (!*scanner.at)
        return true;
    do {
        Requirement requirement = {0};
        if (!take_requirement(&scanner, &requirement))
            return false;
        span_append(arena, *selector, requirement);
    } while (accept(&scanner, ","));
    return !*scanner.at || expected(&scanner, "a comma");
}

typedef struct {
    const char *key, *text;
} Term;

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_terms(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(((const Term *)a)->key, ((const Term *)b)->key);
}

static const char *spell_expression(Arena *arena, const Value *expression)
{
    const char *key = value_text_at(expression, "key"), *op = value_text_at(expression, "operator");
    if (!g_str_has_suffix(op, "In"))
        return arena_printf(arena, "%s%s", g_str_equal(op, "Exists") ? "" : "!", key);
    const Value *given = value_get(expression, "values");
    const char **values = arena_new(arena, const char *, value_count(given) + 1);
    size_t n = 0;
    VALUE_EACH (value, given)
        values[n++] = value_text(value);
    qsort(values, n, sizeof *values, compare_texts);
    g_autofree char *joined = g_strjoinv(",", (char **)values);
    return arena_printf(arena, "%s %s (%s)", key, g_str_equal(op, "In") ? "in" : "notin", joined);
}

const char *selector_spell(Arena *arena, const Value *match_labels, const Value *match_expressions)
{
    SPAN(Term) terms = {0};
    VALUE_EACH (label, value_is(match_labels, VALUE_MAP) ? match_labels : NULL)
        span_append(arena, terms, (Term){label->key, arena_printf(arena, "%s=%s", label->key, value_text(label))});
    VALUE_EACH (expression, match_expressions)
        span_append(arena, terms, (Term){value_text_at(expression, "key"), spell_expression(arena, expression)});
    g_qsort_with_data(terms.items, (int)terms.n, sizeof *terms.items, compare_terms, NULL); /* A stable sort. */
    g_autoptr(GString) text = g_string_new(NULL);
    SPAN_EACH (term, terms)
        g_string_append_printf(text, "%s%s", text->len ? "," : "", term->text);
    return arena_strdup(arena, text->str);
}
