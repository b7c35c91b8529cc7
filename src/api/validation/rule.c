#include "api/validation/rule.h"

#include <inttypes.h>

#include "base/spelling.h"
#include "base/text.h"

enum { LONGEST_QUOTE = 80, MOST_SUGGESTIONS = 1000 };

static const char *quote(Arena *arena, const char *text)
{
    if (!*text)
        return "an empty text";
    if (strlen(text) <= LONGEST_QUOTE)
        return arena_printf(arena, "`%s`", text);
    const char *end = g_utf8_find_prev_char(text, text + LONGEST_QUOTE);
    return arena_printf(arena, "`%.*s...`", end ? (int)(end - text) : 0, text);
}

static const char *suggest(Arena *arena, const char *meant)
{
    return meant ? arena_printf(arena, ": did you mean `%s`?", meant) : "";
}

/* The text in lower case with dashes for its underscores and spaces, if that mends it. */
static const char *mend(Arena *arena, const char *text, Syntax *syntax)
{
    char *mended = g_strstrip(arena_strdup(arena, text));
    if (*mended && !syntax(mended))
        return mended;
    for (char *c = mended; *c; c++)
        *c = *c == '_' || *c == ' ' ? '-' : g_ascii_tolower(*c);
    return *mended && !syntax(mended) ? mended : NULL;
}

bool check_text(const Checker *checker, const Field *at, const char *text, Syntax *syntax)
{
    const char *complaint = syntax(text);
    if (!complaint)
        return true;
    Arena *arena = checker->arena;
    const char *advice = arena_printf(arena, "%s%s", complaint, suggest(arena, mend(arena, text, syntax)));
    const Value culprit = {VALUE_STRING, field_line(at), .text = text, .length = strlen(text)};
    const Field place = {at->parent, &culprit, at->key, at->index};
    refuse_with(FAULT_INVALID, advice, checker, &place, "%s %s", quote(arena, text), advice);
    return false;
}

bool check_syntax(const Checker *checker, const Field *field, Syntax *syntax)
{
    const char *text = value_text(field->value);
    if (value_is(field->value, VALUE_STRING) && strlen(text) != field->value->length) {
        refuse(checker, field, "must not hold a NUL character");
        return false;
    }
    return check_text(checker, field, text, syntax);
}

/* `a`, `b` or `c` */
static const char *list_words(Arena *arena, const char *const *words)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (; *words; words++) {
        if (**words)
            g_string_append_printf(list, "%s`%s`", !list->len ? "" : words[1] ? ", " : " or ", *words);
    }
    return arena_strdup(arena, list->str);
}

static const char *list_supported(Arena *arena, const char *const *choices)
{
    g_autofree char *list = g_strjoinv("\", \"", (char **)choices);
    return arena_printf(arena, "supported values: \"%s\"", list);
}

bool check_choice(const Checker *checker, const Field *field, const char *const *choices)
{
    const char *text = value_text(field->value);
    for (const char *const *choice = choices; *choice; choice++) {
        if (text_equal(*choice, text))
            return true;
    }
    Spelling spelling = {.typed = text};
    for (const char *const *choice = choices; *choice; choice++)
        spelling_consider(&spelling, *choice);
    Arena *arena = checker->arena;
    if (!*text)
        refuse_as(FAULT_REQUIRED, checker, field, "is required: use %s", list_words(arena, choices));
    else if (spelling.best)
        refuse_with(FAULT_UNSUPPORTED, list_supported(arena, choices), checker, field, "%s is not allowed%s",
                    quote(arena, text), suggest(arena, spelling.best));
    else
        refuse_with(FAULT_UNSUPPORTED, list_supported(arena, choices), checker, field, "%s is not allowed: use %s",
                    quote(arena, text), list_words(arena, choices));
    return false;
}

static bool is_empty(const Value *value)
{
    return !value || (value->type == VALUE_STRING && value->length == 0) ||
           (value->type == VALUE_LIST && !value->first);
}

bool check_required(const Checker *checker, const Field *field)
{
    if (!is_empty(field->value))
        return true;
    refuse_with(FAULT_REQUIRED, "", checker, field,
                value_is(field->value, VALUE_LIST) ? "must not be empty" : "is required");
    return false;
}

void check_not_blank(const Checker *checker, const Field *field)
{
    if (is_empty(field->value))
        refuse(checker, field, "must not be empty");
}

void check_absent(const Checker *checker, const Field *field, const char *why)
{
    if (field->value)
        refuse_as(FAULT_FORBIDDEN, checker, field, "%s", why);
}

void refuse_unknown_name(const Checker *checker, const Field *name, const Value *list, const char *noun)
{
    Spelling spelling = {.typed = value_text(name->value)};
    VALUE_EACH (item, checker->faults->errors.n < MOST_SUGGESTIONS ? list : NULL)
        spelling_consider(&spelling, value_text_at(item, "name"));
    refuse_as(FAULT_MISSING, checker, name, "the pod has no %s named %s%s", noun, quote(checker->arena, spelling.typed),
              suggest(checker->arena, spelling.best));
}

static void check_bounds(const Checker *checker, const Field *field, const Rule *rule)
{
    int64_t number = field->value->integer;
    if (number >= rule->least && number <= rule->most)
        return;
    int64_t least = rule->least, most = rule->most;
    if (most == INT64_MAX)
        refuse_with(FAULT_INVALID, arena_printf(checker->arena, "must be greater than or equal to %" PRId64, least),
                    checker, field, "must be at least %" PRId64 ", not %" PRId64, least, number);
    else
        refuse_with(FAULT_INVALID,
                    rule->range ? rule->range
                                : arena_printf(checker->arena, "must be between %" PRId64 " and %" PRId64 ", inclusive",
                                               least, most),
                    checker, field, "must be between %" PRId64 " and %" PRId64 ", not %" PRId64, least, most, number);
}

static void refuse_none_of(const Checker *checker, const Field *map, const Rule *rules)
{
    enum { MOST_LISTED = 5 };
    const char *words[MOST_LISTED + 1] = {0};
    size_t n = 0;
    for (; n < MOST_LISTED && rules[n].key; n++)
        words[n] = rules[n].key;
    refuse(checker, map, "needs %s %s", rules[n].key ? "a source, such as" : "one of",
           list_words(checker->arena, words));
}

const Rule *rule_for(const Rule *rules, const char *key)
{
    for (const Rule *rule = rules; *key && rule->key; rule++) {
        if (text_equal(rule->key, key))
            return rule;
    }
    return NULL;
}

/* The first in the order of the table is the one that counts. */
static void check_one_of(const Checker *checker, const Field *map, const Rule *rules)
{
    const Rule *first = NULL;
    VALUE_EACH (member, map->value) {
        const Rule *rule = rule_for(rules, member->key);
        if (rule && (!first || rule < first))
            first = rule;
    }
    if (!first) {
        refuse_none_of(checker, map, rules);
        return;
    }
    FIELD_EACH (member, map) {
        const Rule *rule = rule_for(rules, member.key);
        if (rule && rule != first)
            refuse(checker, &member, "cannot be used together with `%s`", first->key);
        if (rule)
            check_rule(checker, &member, rule);
    }
}

static void check_item(const Checker *checker, const Field *item, const Rule *rule)
{
    const Value *value = item->value;
    if (value->type == VALUE_INT && rule->bounded)
        check_bounds(checker, item, rule);
    if (value->type == VALUE_STRING) {
        if (rule->may_be_empty && value->length == 0)
            return;
        if (rule->longest && value->length > rule->longest)
            refuse(checker, item, "is longer than %zu characters", rule->longest);
        if (rule->choices)
            check_choice(checker, item, rule->choices);
        if (rule->syntax)
            check_syntax(checker, item, rule->syntax);
    }
    if (rule->members)
        check_members(checker, item, rule->members);
    if (rule->one_of && value->type == VALUE_MAP)
        check_one_of(checker, item, rule->one_of);
    if (rule->each)
        rule->each(checker, item);
}

static void check_unique(const Checker *checker, const Field *list, const char *key)
{
    g_auto(Seen) seen = {0};
    FIELD_EACH (item, list) {
        const Field *name = *key ? FIELD(&item, key) : &item;
        const char *text = value_text(name->value);
        if (*text && !seen_add(&seen, text, name->value))
            refuse_with(FAULT_DUPLICATE, "", checker, name, "%s is given twice", quote(checker->arena, text));
    }
}

static void check_items(const Checker *checker, const Field *list, const Rule *rule)
{
    FIELD_EACH (item, list) {
        Field place = item;
        if (rule->path && !*rule->path)
            place = (Field){list->parent, item.value, list->key, list->index};
        check_item(checker, &place, rule);
    }
    if (rule->unique && list->value->first != list->value->last)
        check_unique(checker, list, rule->unique);
    if (rule->most_items && value_count(list->value) > rule->most_items)
        refuse(checker, list, "must not have more than %zu items", rule->most_items);
}

static Field renamed(const Field *field, const char *path)
{
    if (*path)
        return *RENAMED(field, path);
    return (Field){field->parent->parent, field->value, field->parent->key, field->parent->index};
}

void check_rule(const Checker *checker, const Field *field, const Rule *rule)
{
    Field place = rule->path ? renamed(field, rule->path) : *field;
    if (rule->required && !rule->choices && !check_required(checker, &place))
        return;
    if (rule->required && rule->choices && is_empty(place.value)) {
        check_choice(checker, &place, rule->choices);
        return;
    }
    if (!place.value)
        return;
    if (rule->forbidden)
        refuse_as(FAULT_FORBIDDEN, checker, &place, "%s", rule->forbidden);
    if (place.value->type == VALUE_LIST)
        check_items(checker, &place, rule);
    else
        check_item(checker, &place, rule);
    if (rule->check)
        rule->check(checker, &place);
}

void check_members(const Checker *checker, const Field *map, const Rule *rules)
{
    if (!value_is(map->value, VALUE_MAP))
        return;
    uint64_t met = 0; /* No table is longer than a message, which has at most 64 members. */
    FIELD_EACH (member, map) {
        const Rule *rule = member.value->type != VALUE_NULL ? rule_for(rules, member.key) : NULL;
        if (rule) {
            met |= (uint64_t)1 << (rule - rules);
            check_rule(checker, &member, rule);
        }
    }
    for (const Rule *rule = rules; rule->key; rule++, met >>= 1) {
        if (!*rule->key)
            check_rule(checker, map, rule);
        else if (rule->required && !(met & 1))
            check_rule(checker, &(Field){.parent = map, .key = rule->key}, rule);
    }
}
