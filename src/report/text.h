/* Words and figures for people. */
#pragma once
#include "base/span.h"

typedef SPAN(const char *) Texts;

/* Appends text with all that could steer a terminal spelled out, as \x1b or \u202e: control and format characters,
 * bytes that are not UTF-8 and, with ascii_only, whatever is not ASCII. */
void text_append_harmless(GString *out, const char *text, bool ascii_only);

/* The columns that harmless text takes. */
size_t text_width(const char *text);

/* The bytes of harmless text that go on a line of that width: whole words if one fits, else whole parts of a name,
 * and at least one character. */
size_t text_fit(const char *text, size_t width);

/* 12,345 */
const char *text_number(Arena *arena, int64_t number);

/* "1 node", "2,000 nodes" */
const char *text_count(Arena *arena, size_t count, const char *noun);

/* "a", "a and b", "a, b and c"; past the limit, "a, b and 7 more". Reads no item past the limit. */
const char *text_list(Arena *arena, Texts items, size_t limit);

/* As kubectl writes an age, but exact: 45s, 5m, 1h30m. */
const char *text_duration(Arena *arena, int64_t seconds);

/* One word of a shell command, quoted if it needs to be. */
const char *text_shell_word(Arena *arena, const char *word);

/* Orders runs of digits by their value, so that node-2 comes before node-10. */
int text_compare_naturally(const char *a, const char *b);
