/* A window on the text of a ByteSource, in UTF-8, with one mark to go back to. */
#pragma once
#include "doc/encoding.h"
#include "doc/reader.h"

typedef struct {
    ByteSource source;
    Decoder decoder;
    guchar *raw; /* Bytes that are not decoded yet. */
    size_t n_raw;
    GString *window;
    size_t next, mark; /* Offsets in the window. */
    uint32_t line, mark_line;
    uint32_t invalid_line; /* Of the first bytes that were not valid text, or 0. */
    bool marked, started, ended;
    GError *error; /* Why the text ended early. */
} Input;

void input_init(Input *input, ByteSource source);
void input_clear(Input *input);

/* Reads until wanted bytes are at hand, or the text ends, and returns how many are. The window may move. */
size_t input_fill(Input *input, size_t wanted);

static inline size_t input_peek(Input *input, size_t wanted)
{
    size_t at_hand = input->window->len - input->next;
    return at_hand >= wanted ? at_hand : input_fill(input, wanted);
}

/* The bytes at hand. A NUL follows them. */
static inline const char *input_text(const Input *input)
{
    return input->window->str + input->next;
}

/* Moves on by bytes that are at hand and hold no newline, or only as the last. */
static inline void input_advance(Input *input, size_t count)
{
    input->next += count;
    input->line += count > 0 && input_text(input)[-1] == '\n';
}

/* How many of the first count bytes at hand belong to this line, with its newline. */
static inline size_t input_line_length(const Input *input, size_t count)
{
    const char *newline = memchr(input_text(input), '\n', count);
    return newline ? (size_t)(newline - input_text(input)) + 1 : count;
}

/* Moves past JSON's white space. Returns the byte that follows, or EOF. */
int input_skip_space(Input *input);

/* The mark is lost once the input has moved on by more than MAX_REWIND. */
void input_mark(Input *input);
bool input_rewind(Input *input);

/* A copy of a line since the mark, cut short if it is long. Empty when it is out of reach. */
char *input_copy_line(Input *input, uint32_t line);

uint32_t input_count_lines(const char *text, size_t length);
