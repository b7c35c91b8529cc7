#include "doc/number.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SAFE_INT_DIGITS = 18 };

/* A number as sign, digits and the power of ten of the first digit. */
typedef struct {
    const char *sign;
    char digits[DBL_DECIMAL_DIG + 1];
    int n_digits, exponent;
} Decimal;

static Decimal shortest_decimal(double real, bool single_precision)
{
    char text[NUMBER_TEXT_SIZE];
    /* Any number of up to DBL_DIG digits comes back from a double as it was, padded with zeros. */
    for (int n_digits = single_precision ? FLT_DIG : DBL_DIG; n_digits <= DBL_DECIMAL_DIG; n_digits++) {
        g_snprintf(text, sizeof text, "%.*e", n_digits - 1, real);
        if ((single_precision ? strtof(text, NULL) : strtod(text, NULL)) == real)
            break;
    }
    Decimal decimal = {.sign = signbit(real) ? "-" : ""};
    const char *at = text;
    for (; *at != 'e'; at++) {
        if (g_ascii_isdigit(*at))
            decimal.digits[decimal.n_digits++] = *at;
    }
    while (decimal.n_digits > 1 && decimal.digits[decimal.n_digits - 1] == '0')
        decimal.digits[--decimal.n_digits] = '\0';
    decimal.exponent = (int)g_ascii_strtoll(at + 1, NULL, 10);
    return decimal;
}

static const char *format_scientific(char *text, const Decimal *decimal, int exponent_digits)
{
    g_snprintf(text, NUMBER_TEXT_SIZE, "%s%c%s%se%+0*d", decimal->sign, decimal->digits[0],
               decimal->n_digits > 1 ? "." : "", decimal->digits + 1, exponent_digits + 1, decimal->exponent);
    return text;
}

static const char *format_positional(char *text, const Decimal *decimal)
{
    char *end = g_stpcpy(text, decimal->sign);
    int lowest = MIN(0, decimal->exponent - decimal->n_digits + 1);
    for (int power = MAX(0, decimal->exponent); power >= lowest; power--) {
        if (power == -1)
            *end++ = '.';
        int i = decimal->exponent - power;
        *end++ = i >= 0 && i < decimal->n_digits ? decimal->digits[i] : '0';
    }
    *end = '\0';
    return text;
}

const char *number_format(char text[NUMBER_TEXT_SIZE], double real)
{
    Decimal decimal = shortest_decimal(real, false);
    if (decimal.exponent < -6 || decimal.exponent >= 21)
        return format_scientific(text, &decimal, 1);
    return format_positional(text, &decimal);
}

const char *number_format_key(char text[NUMBER_TEXT_SIZE], double real)
{
    float single = (float)real;
    if (isnan(single))
        return ".nan";
    if (isinf(single))
        return single < 0 ? "-.inf" : ".inf";
    Decimal decimal = shortest_decimal(single, true);
    if (decimal.exponent < -4 || decimal.exponent >= 6)
        return format_scientific(text, &decimal, 2);
    return format_positional(text, &decimal);
}

static bool set_int_text(Value *value, const char *text)
{
    gint64 integer;
    if (!g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
        return false;
    value->type = VALUE_INT;
    value->integer = integer;
    return true;
}

void number_set_real(Value *value, double real)
{
    char text[NUMBER_TEXT_SIZE];
    bool whole = real == trunc(real);
    if (whole && fabs(real) < 0x1p53) {
        value->type = VALUE_INT;
        value->integer = (int64_t)real;
    } else if (!whole || fabs(real) > 0x1p63 || !set_int_text(value, number_format(text, real))) {
        value->type = VALUE_FLOAT;
        value->real = real;
    }
}

static bool set_short_int(Value *value, const char *text, size_t length)
{
    bool negative = text[0] == '-';
    if (length > SAFE_INT_DIGITS)
        return false;
    int64_t magnitude = 0;
    for (size_t i = negative; i < length; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        magnitude = 10 * magnitude + (text[i] - '0');
    }
    value->type = VALUE_INT;
    value->integer = negative ? -magnitude : magnitude;
    return true;
}

bool number_set_json(Value *value, const char *text, size_t length)
{
    if (set_short_int(value, text, length))
        return true;
    g_autofree char *terminated = g_strndup(text, length);
    if (set_int_text(value, terminated))
        return true;
    double real = g_ascii_strtod(terminated, NULL);
    if (!isfinite(real))
        return false;
    number_set_real(value, real);
    return true;
}
