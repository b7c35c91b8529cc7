#include "doc/scalar.h"

#include <math.h>

#include "doc/encoding.h"
#include "doc/number.h"

enum { LONGEST_WORD = 5 };

static const struct {
    const char spellings[3][LONGEST_WORD + 1];
    Value meaning;
} words[] = {
    {{"true", "True", "TRUE"}, {.type = VALUE_BOOL, .boolean = true}},
    {{"false", "False", "FALSE"}, {.type = VALUE_BOOL, .boolean = false}},
    {{"null", "Null", "NULL"}, {.type = VALUE_NULL}},
    {{"", "~"}, {.type = VALUE_NULL}},
    {{"yes", "Yes", "YES"}, {.type = VALUE_BOOL, .boolean = true}},
    {{"no", "No", "NO"}, {.type = VALUE_BOOL, .boolean = false}},
    {{"on", "On", "ON"}, {.type = VALUE_BOOL, .boolean = true}},
    {{"off", "Off", "OFF"}, {.type = VALUE_BOOL, .boolean = false}},
    {{"y", "Y"}, {.type = VALUE_BOOL, .boolean = true}},
    {{"n", "N"}, {.type = VALUE_BOOL, .boolean = false}},
    {{".inf", ".Inf", ".INF"}, {.type = VALUE_FLOAT, .real = INFINITY}},
    {{"+.inf", "+.Inf", "+.INF"}, {.type = VALUE_FLOAT, .real = INFINITY}},
    {{"-.inf", "-.Inf", "-.INF"}, {.type = VALUE_FLOAT, .real = -INFINITY}},
    {{".nan", ".NaN", ".NAN"}, {.type = VALUE_FLOAT, .real = NAN}},
};

static bool resolve_word(Value *value)
{
    if (value->length > LONGEST_WORD || !strchr("tTfFnNyYoO~.+-", value->text[0]))
        return false;
    char padded[LONGEST_WORD + 1] = {0};
    memcpy(padded, value->text, value->length);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(words[i].spellings); k++) {
            const char *spelling = words[i].spellings[k];
            if (memcmp(padded, spelling, sizeof padded) != 0 || (k > 0 && !*spelling))
                continue;
            Value meaning = words[i].meaning;
            meaning.line = value->line;
            *value = meaning;
            return true;
        }
    }
    return false;
}

static bool skip_sign(const char **text)
{
    char sign = **text;
    *text += sign == '+' || sign == '-';
    return sign == '-';
}

static unsigned skip_base(const char **text)
{
    if (**text != '0')
        return 10;
    char letter = g_ascii_tolower((*text)[1]);
    if (letter != 'x' && letter != 'o' && letter != 'b')
        return 8;
    *text += 2;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : 2;
}

static bool resolve_int(Value *value, const char *text)
{
    bool sign_follows_base = strncmp(text, "0b", 2) == 0; /* kubectl reads 0b-1 as -1. */
    bool has_sign = strpbrk(text, "+-"), negative = skip_sign(&text);
    unsigned base = skip_base(&text);
    if (sign_follows_base)
        negative = skip_sign(&text);
    uint64_t magnitude = 0;
    do {
        unsigned digit = g_ascii_xdigit_value(*text);
        if (digit >= base || magnitude > (UINT64_MAX - digit) / base)
            return false;
        magnitude = magnitude * base + digit;
    } while (*++text);

    if (magnitude <= (uint64_t)INT64_MAX + negative) {
        value->type = VALUE_INT;
        value->integer = (int64_t)(negative ? -magnitude : magnitude);
    } else if (!has_sign) {
        value->type = VALUE_FLOAT;
        value->real = (double)magnitude;
    }
    return value->type != VALUE_STRING;
}

static void resolve_float(Value *value, const char *text)
{
    if (text[strspn(text, "0123456789+-.eE")])
        return;
    char *end;
    double real = g_ascii_strtod(text, &end);
    if (end > text && !*end && isfinite(real)) {
        value->type = VALUE_FLOAT;
        value->real = real;
    }
}

/* NULL if they stand where no number has them: one that starts with a dot takes them between digits only. */
static char *without_underscores(const char *text)
{
    g_autofree char *bare = g_strdup(text);
    char *end = bare;
    for (const char *at = text; *at; at++) {
        if (*at != '_')
            *end++ = *at;
        else if (text[0] == '.' && !(g_ascii_isdigit(at[-1]) && g_ascii_isdigit(at[1])))
            return NULL;
    }
    *end = '\0';
    return g_steal_pointer(&bare);
}

void scalar_resolve(Value *value)
{
    const char *text = value->text;
    bool may_be_number = g_ascii_isdigit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.';
    if (resolve_word(value) || !may_be_number)
        return;
    bool has_underscores = strchr(text, '_');
    g_autofree char *bare = has_underscores ? without_underscores(text) : NULL;
    const char *number = has_underscores ? bare : text;
    if (number && !resolve_int(value, number))
        resolve_float(value, number);
}

static bool is_base64(const char *text)
{
    size_t n_digits = 0, n_pads = 0;
    for (; *text; text++) {
        if (*text == '=')
            n_pads++;
        else if (n_pads == 0 && (g_ascii_isalnum(*text) || *text == '+' || *text == '/'))
            n_digits++;
        else if (*text != '\n' && *text != '\r')
            return false;
    }
    return n_pads <= 2 && (n_digits + n_pads) % 4 == 0;
}

static bool starts_with_date(const char *text)
{
    return strspn(text, "0123456789") == 4 && text[4] == '-' && g_ascii_isdigit(text[5]);
}

static bool decode_binary(Arena *arena, Value *value)
{
    if (!is_base64(value->text))
        return false;
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(value->text, &size);
    g_autoptr(GString) text = g_string_new("");
    encoding_decode(&(Decoder){ENCODING_UTF8}, bytes, size, true, text);
    value->text = arena_strndup(arena, text->str, text->len);
    value->length = text->len;
    return true;
}

bool scalar_resolve_as(Arena *arena, Value *value, const char *type)
{
    static const char *const names[] = {
        [VALUE_NULL] = "null", [VALUE_BOOL] = "bool", [VALUE_INT] = "int", [VALUE_FLOAT] = "float"};
    if (g_str_equal(type, "binary"))
        return decode_binary(arena, value);
    if (g_str_equal(type, "timestamp"))
        return starts_with_date(value->text);
    for (ValueType wanted = 0; wanted < G_N_ELEMENTS(names); wanted++) {
        if (g_str_equal(type, names[wanted])) {
            scalar_resolve(value);
            return value->type == wanted || (wanted == VALUE_FLOAT && value->type == VALUE_INT);
        }
    }
    return true;
}

const char *scalar_key(Arena *arena, const Value *value)
{
    char text[NUMBER_TEXT_SIZE];
    switch (value->type) {
    case VALUE_STRING:
        return value->text;
    case VALUE_BOOL:
        return value->boolean ? "true" : "false";
    case VALUE_INT:
        return arena_printf(arena, "%" G_GINT64_FORMAT, value->integer);
    case VALUE_FLOAT:
        return arena_strdup(arena, number_format_key(text, value->real));
    default:
        return NULL;
    }
}
