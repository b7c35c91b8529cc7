/* Says what type a field wants, and how to mend the usual ways of missing it. */
#include "doc/mistake.h"
#include "doc/quantity.h"
#include "doc/writer.h"

enum { LONGEST_QUOTE = 60 };

static const char *describe_wanted(const SchemaField *wanted, Holds holds)
{
    static const char *const names[] = {
        [TYPE_MESSAGE] = "a map",
        [TYPE_STRING] = "a string",
        [TYPE_BOOL] = "true or false",
        [TYPE_INT32] = "a whole number",
        [TYPE_INT64] = "a whole number",
        [TYPE_DOUBLE] = "a number",
        [TYPE_BYTES] = "base64 text",
        [TYPE_QUANTITY] = "a quantity such as 250m, 2 or 512Mi",
        [TYPE_INT_OR_STRING] = "a whole number or a string",
        [TYPE_TIME] = "a time such as 2025-01-02T03:04:05Z",
        [TYPE_MICRO_TIME] = "a time such as 2025-01-02T03:04:05.000000Z",
        [TYPE_STRING_LIST] = "a list",
    };
    return holds == HOLDS_LIST ? "a list" : holds == HOLDS_MAP ? "a map" : names[wanted->type];
}

static const char *describe_found(Arena *arena, const Value *value)
{
    if (value->type == VALUE_LIST || value->type == VALUE_MAP)
        return value->type == VALUE_LIST ? "a list" : "a map";
    if (value->type == VALUE_STRING && value->length > LONGEST_QUOTE)
        return "this text";
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, value, JSON_COMPACT);
    return arena_strdup(arena, text->str);
}

static const char *advise_on_list(const Value *value)
{
    return value->type == VALUE_MAP ? "start each item with `- `" : "put it in [ ], or on a line that starts with `- `";
}

static const char *advise_on_map(Arena *arena, const Message *message, const Value *value)
{
    if (strstr(value_text(value), ":\xc2\xa0"))
        return "a non-breaking space (U+00A0) follows the colon";
    if (strpbrk(value_text(value), ":="))
        return "write `key: value`, with a space after the colon";
    if (value->type != VALUE_LIST || !value->first)
        return NULL;
    if (value->first->type != VALUE_MAP || !value->first->first)
        return "write each entry as `key: value`";
    const char *key = value->first->first->key;
    for (size_t i = 0; message && !schema_member(message, key) && i < message->n_members; i++) {
        const SchemaField *field = message->members[i];
        if (field->holds == HOLDS_LIST && schema_member(field->message, key))
            return arena_printf(arena, "its items belong under `%s`", field->name);
    }
    return "remove the `- ` before its keys";
}

/* For a list or a map that stands among labels or amounts. */
static const char *advise_on_entry(Arena *arena, const Level *level, const SchemaField *wanted, const Value *value)
{
    if (g_str_equal(value->key, "matchLabels"))
        return arena_printf(arena, "`%s` takes the labels themselves, with no `matchLabels`", wanted->name);
    if (schema_member(level->message, value->key))
        return arena_printf(arena, "`%s` belongs one level up, beside `%s`", value->key, wanted->name);
    return NULL;
}

static const char *advise_on_number(Arena *arena, const SchemaField *wanted, const Value *value)
{
    if (value->type == VALUE_INT)
        return "it does not fit in 32 bits";
    if (value->type != VALUE_STRING || value->length > LONGEST_QUOTE)
        return NULL;
    char *unit;
    int64_t number = g_ascii_strtoll(value->text, &unit, 10);
    if (unit == value->text)
        return NULL;
    if (!*unit)
        return "remove the quotes";
    if (!g_str_has_suffix(wanted->name, "Seconds") || unit[1] || !strchr("smh", *unit) || number != (int32_t)number)
        return NULL;
    return arena_printf(arena, "write %" G_GINT64_FORMAT, number * (*unit == 'h' ? 3600 : *unit == 'm' ? 60 : 1));
}

static const char *advise_on_quantity(Arena *arena, const char *text)
{
    int n_digits = (int)strspn(text, "0123456789.");
    const char *unit = text + n_digits + strspn(text + n_digits, " ");
    if (n_digits == 0 || strlen(text) > LONGEST_QUOTE)
        return NULL;
    if (*unit == ',')
        return "use a decimal point, and no other separator";
    const char *joined = arena_printf(arena, "%.*s%s", n_digits, text, unit);
    if (quantity_parse(joined, &(Quantity){0}))
        return arena_printf(arena, "did you mean `%s`?", joined);
    char prefix = g_ascii_toupper(*unit);
    if (!prefix || !strchr("KMGTPE", prefix))
        return NULL;
    if (g_ascii_strcasecmp(unit + 1, "i") == 0 || g_ascii_strcasecmp(unit + 1, "ib") == 0)
        return arena_printf(arena, "did you mean `%.*s%ci`?", n_digits, text, prefix);
    if (unit[1] && g_ascii_strcasecmp(unit + 1, "b") != 0)
        return NULL;
    return arena_printf(arena, "did you mean `%.*s%ci` or `%.*s%c`?", n_digits, text, prefix, n_digits, text,
                        prefix == 'K' ? 'k' : prefix);
}

static const char *advise_on_scalar(Arena *arena, const SchemaField *wanted, const Value *value)
{
    switch (wanted->type) {
    case TYPE_STRING:
        return value->type == VALUE_BOOL ? "put it in quotes (YAML also reads yes, no, on, off, y and n as booleans)"
                                         : "put it in quotes";
    case TYPE_BOOL:
        return value_text_is(value, "true") || value_text_is(value, "false") ? "remove the quotes" : NULL;
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_INT_OR_STRING:
        return advise_on_number(arena, wanted, value);
    case TYPE_QUANTITY:
        return advise_on_quantity(arena, value_text(value));
    default:
        return NULL;
    }
}

static const char *advise(Arena *arena, const Level *level, const SchemaField *wanted, Holds holds, const Value *value)
{
    if (g_str_has_prefix(value_text(value), "${") || g_str_has_prefix(value_text(value), "{{"))
        return "this looks like a placeholder that was never filled in";
    if (holds == HOLDS_LIST)
        return advise_on_list(value);
    if (holds == HOLDS_MAP || wanted->type == TYPE_MESSAGE)
        return advise_on_map(arena, holds == HOLDS_ONE ? wanted->message : NULL, value);
    if (value->type != VALUE_LIST && value->type != VALUE_MAP)
        return advise_on_scalar(arena, wanted, value);
    if (wanted->holds == HOLDS_LIST && wanted->type == TYPE_STRING && value->type == VALUE_MAP)
        return "text that holds `: ` needs quotes";
    return wanted->holds == HOLDS_MAP && value->key ? advise_on_entry(arena, level, wanted, value) : NULL;
}

const char *mistake_wrong_type(Arena *arena, const Level *level, const SchemaField *wanted, Holds holds,
                               const Value *value)
{
    if (holds == HOLDS_ONE && wanted->type == TYPE_BYTES)
        return "must be base64 text"; /* The value may be a secret, so it is not quoted. */
    const char *advice = advise(arena, level, wanted, holds, value);
    return arena_printf(arena, "must be %s, not %s%s%s", describe_wanted(wanted, holds), describe_found(arena, value),
                        advice ? ": " : "", advice ? advice : "");
}
