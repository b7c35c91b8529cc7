/* Numbers as they come out of kubectl, which passes every document through Go's JSON encoder. */
#pragma once
#include "doc/value.h"

enum { NUMBER_TEXT_SIZE = 32 };

/* Sets value to a finite number. One that is whole, and fits, becomes an integer. */
void number_set_real(Value *value, double real);

/* Sets value from the text of a JSON number, which need not end in NUL. False if it is beyond a double. */
bool number_set_json(Value *value, const char *text, size_t length);

/* The fewest digits that read back as the same finite number, as JSON. */
const char *number_format(char text[NUMBER_TEXT_SIZE], double real);

/* What a float becomes when it is the key of a map: it keeps single precision only. */
const char *number_format_key(char text[NUMBER_TEXT_SIZE], double real);
