#include "doc/quantity.h"

#include <math.h>

#define LARGEST ((Nanos)1000000000000000 * 1000000000000000)
#define LARGEST_BINARY ((Nanos)INT64_MAX * NANOS_PER_UNIT)

enum { NANO_DIGITS = 9, FARTHEST_EXPONENT = 1 << 24 };

static const char decimal_prefixes[] = "num kMGTPE"; /* 10^-9 to 10^18. */
static const char binary_prefixes[] = "KMGTPE";

/* A quantity as it was written. */
typedef struct {
    bool negative;
    const char *whole, *fraction; /* whole has no leading zero. */
    int64_t n_whole, n_fraction;
    QuantityFormat format;
    int64_t exponent; /* Of 2 for a binary suffix, else of 10. */
    bool is_padded;
} Notation;

static int64_t count_digits(const char *text)
{
    int64_t n = 0;
    while (g_ascii_isdigit(text[n]))
        n++;
    return n;
}

static bool scan_suffix(const char *suffix, size_t length, Notation *notation)
{
    const char *prefix;
    if (length == 0)
        return true;
    if (length == 1 && *suffix != ' ' && (prefix = strchr(decimal_prefixes, *suffix))) {
        notation->exponent = 3 * (prefix - decimal_prefixes) - NANO_DIGITS;
        return true;
    }
    if (length == 2 && suffix[1] == 'i' && (prefix = strchr(binary_prefixes, *suffix))) {
        notation->format = QUANTITY_BINARY;
        notation->exponent = 10 * (prefix - binary_prefixes + 1);
        return true;
    }
    const char *digits = suffix + 1 + (suffix[1] == '+' || suffix[1] == '-');
    int64_t n_digits = count_digits(digits);
    if (g_ascii_tolower(*suffix) != 'e' || n_digits == 0 || digits + n_digits != suffix + length)
        return false;
    int64_t exponent = g_ascii_strtoll(suffix + 1, NULL, 10);
    notation->format = QUANTITY_EXPONENT;
    notation->exponent = CLAMP(exponent, -FARTHEST_EXPONENT, FARTHEST_EXPONENT);
    return true;
}

/* Like the API server, this takes a number with no digits ("Mi", ".") for zero. */
static bool scan(const char *text, Notation *notation)
{
    const char *next = text, *end = text + strlen(text);
    while (g_ascii_isspace(*next))
        next++;
    if (!*next)
        return false;
    while (g_ascii_isspace(end[-1]))
        end--;
    *notation = (Notation){.negative = *next == '-', .is_padded = next != text || *end};
    next += *next == '-' || *next == '+';
    while (*next == '0')
        next++;
    notation->whole = next;
    next += notation->n_whole = count_digits(next);
    next += *next == '.';
    notation->fraction = next;
    next += notation->n_fraction = count_digits(next);
    return scan_suffix(next, end - next, notation);
}

/* The digits of both parts in a row, with zeros on either side. */
static int digit_at(const Notation *notation, int64_t place)
{
    if (place < 0 || place >= notation->n_whole + notation->n_fraction)
        return 0;
    return (place < notation->n_whole ? notation->whole[place] : notation->fraction[place - notation->n_whole]) - '0';
}

/* Nearly every quantity is a few digits and a common suffix, which need no long arithmetic. */
static bool is_plain(const Notation *notation)
{
    return notation->n_fraction == 0 && notation->n_whole <= NANO_DIGITS &&
           (notation->format == QUANTITY_BINARY ? notation->exponent <= 30
                                                : notation->format == QUANTITY_DECIMAL && notation->exponent <= 9);
}

static Nanos plain_magnitude(const Notation *notation)
{
    static const uint64_t thousands[] = {1, 1e3, 1e6, 1e9, 1e12, 1e15, 1e18};
    uint64_t number = 0;
    for (int64_t place = 0; place < notation->n_whole; place++)
        number = 10 * number + (uint64_t)(notation->whole[place] - '0');
    if (notation->format == QUANTITY_BINARY)
        return (Nanos)(number << notation->exponent) * NANOS_PER_UNIT;
    return (Nanos)number * thousands[(notation->exponent + NANO_DIGITS) / 3];
}

static Nanos magnitude(const Notation *notation)
{
    bool is_binary = notation->format == QUANTITY_BINARY;
    int64_t n_digits = notation->n_whole + notation->n_fraction;
    int64_t point = notation->n_whole + NANO_DIGITS + (is_binary ? 0 : notation->exponent);
    int shift = is_binary ? (int)notation->exponent : 0;
    Nanos largest = is_binary ? LARGEST_BINARY : LARGEST, nanos = 0;
    for (int64_t place = 0; place < point && (nanos || place < n_digits); place++) {
        nanos = 10 * nanos + digit_at(notation, place);
        if (nanos > largest >> shift)
            return largest;
    }
    /* Long multiplication of what lies below a billionth, since a binary suffix can lift it above. */
    uint64_t carry = 0;
    bool has_remainder = false;
    for (int64_t place = n_digits - 1; place >= MAX(point, -1); place--) {
        carry += (uint64_t)digit_at(notation, place) << shift;
        has_remainder |= carry % 10 != 0;
        carry /= 10;
    }
    return MIN((nanos << shift) + carry + has_remainder, largest);
}

static Quantity evaluate(const Notation *notation)
{
    Nanos nanos = is_plain(notation) ? plain_magnitude(notation) : magnitude(notation);
    bool is_binary_fraction = notation->format == QUANTITY_BINARY && nanos > 0 && nanos < NANOS_PER_UNIT;
    return (Quantity){notation->negative ? -nanos : nanos, is_binary_fraction ? QUANTITY_DECIMAL : notation->format};
}

bool quantity_parse(const char *text, Quantity *quantity)
{
    Notation notation;
    if (!scan(text, &notation))
        return false;
    *quantity = evaluate(&notation);
    return true;
}

/* kubectl sends the shortest digits that read back as the same number, with an exponent only at the extremes. */
static Quantity quantity_of_real(double real)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], real), NULL) == real)
            break;
    }
    Quantity quantity = {0};
    quantity_parse(text, &quantity);
    quantity.format = fabs(real) < 1e-6 || fabs(real) >= 1e21 ? QUANTITY_EXPONENT : QUANTITY_DECIMAL;
    return quantity;
}

Quantity quantity_of(const Value *value)
{
    Quantity quantity = {0};
    if (value_is(value, VALUE_STRING))
        quantity_parse(value->text, &quantity);
    else if (value_is(value, VALUE_INT))
        quantity.nanos = value->integer * NANOS_PER_UNIT;
    else if (value_is(value, VALUE_FLOAT))
        quantity = quantity_of_real(value->real);
    return quantity;
}

/* The API server keeps the writer's text when a glance says that it is canonical, so "+1" and "1.500" stay. */
static bool passes_for_canonical(const Notation *notation)
{
    int64_t n = notation->n_whole + notation->n_fraction;
    int last_three = 100 * digit_at(notation, n - 3) + 10 * digit_at(notation, n - 2) + digit_at(notation, n - 1);
    if (notation->is_padded || notation->n_whole == 0)
        return false;
    if (notation->format == QUANTITY_BINARY)
        return notation->n_fraction == 0 && n + notation->exponent * 3 / 10 <= 14 && last_three % 8 != 0;
    int64_t scale = notation->exponent - notation->n_fraction;
    return n <= 18 && scale >= -NANO_DIGITS && scale % 3 == 0 && last_three != 0;
}

const char *quantity_stored_text(Arena *arena, const Value *value)
{
    if (value_is(value, VALUE_INT) || value_is(value, VALUE_FLOAT))
        return quantity_format(arena, quantity_of(value));
    Notation notation;
    if (!value_is(value, VALUE_STRING) || strlen(value->text) != value->length || !scan(value->text, &notation))
        return NULL;
    if (passes_for_canonical(&notation))
        return value->text;
    Quantity quantity = evaluate(&notation);
    return ABS(quantity.nanos) == LARGEST ? value->text : quantity_format(arena, quantity);
}

static const char *join(Arena *arena, Nanos number, const char *suffix)
{
    char text[64], *digits = text + 48;
    g_strlcpy(digits, suffix, text + sizeof text - digits);
    for (Nanos rest = ABS(number); rest; rest /= 10)
        *--digits = (char)('0' + rest % 10);
    if (number < 0)
        *--digits = '-';
    return arena_strdup(arena, digits);
}

static const char *format_binary(Arena *arena, Nanos units)
{
    size_t power = 0;
    for (; units % 1024 == 0 && binary_prefixes[power]; power++)
        units /= 1024;
    return join(arena, units, power ? (char[]){binary_prefixes[power - 1], 'i', '\0'} : "");
}

const char *quantity_format(Arena *arena, Quantity quantity)
{
    Nanos number = quantity.nanos;
    if (number == 0)
        return "0";
    if (quantity.format == QUANTITY_BINARY && ABS(number) >= 1024 * NANOS_PER_UNIT && number % NANOS_PER_UNIT == 0)
        return format_binary(arena, number / NANOS_PER_UNIT);
    int step = 0;
    for (; number % 1000 == 0 && (quantity.format == QUANTITY_EXPONENT || decimal_prefixes[step + 1]); step++)
        number /= 1000;
    int exponent = 3 * step - NANO_DIGITS;
    if (exponent == 0)
        return join(arena, number, "");
    if (quantity.format == QUANTITY_EXPONENT)
        return join(arena, number, arena_printf(arena, "e%d", exponent));
    return join(arena, number, (char[]){decimal_prefixes[step], '\0'});
}

static int64_t count_of(Nanos nanos, Nanos unit)
{
    Nanos count = (nanos + (nanos < 0 ? 1 - unit : unit - 1)) / unit;
    return (int64_t)CLAMP(count, -INT64_MAX, INT64_MAX);
}

int64_t quantity_units(Quantity quantity)
{
    return count_of(quantity.nanos, NANOS_PER_UNIT);
}

int64_t quantity_millis(Quantity quantity)
{
    return count_of(quantity.nanos, NANOS_PER_MILLI);
}
