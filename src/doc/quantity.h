/* Kubernetes quantities: 500m, 1.5Gi, 129e6. */
#pragma once
#include "doc/value.h"

typedef enum { QUANTITY_DECIMAL, QUANTITY_BINARY, QUANTITY_EXPONENT } QuantityFormat;

/* Billionths: exact for all that the API server keeps. Only 8-aligned, so that it can live in an arena. */
typedef __int128 Nanos __attribute__((aligned(8)));

#define NANOS_PER_UNIT ((Nanos)1000000000)
#define NANOS_PER_MILLI ((Nanos)1000000)

typedef struct {
    Nanos nanos;
    QuantityFormat format;
} Quantity;

/* Rounds away from zero to a billionth. A magnitude above 10^21 counts as 10^21, so that sums cannot overflow. */
bool quantity_parse(const char *text, Quantity *quantity);

/* The text that the API server stores for a string or a number, or NULL if it is no quantity. Often value's own. */
const char *quantity_stored_text(Arena *arena, const Value *value);

/* From a string or a number. Zero for anything else, NULL included. */
Quantity quantity_of(const Value *value);

/* The canonical text, as the API server prints it. */
const char *quantity_format(Arena *arena, Quantity quantity);

/* Rounded up, and held within int64_t. */
int64_t quantity_units(Quantity quantity);
int64_t quantity_millis(Quantity quantity);
