/* A place in the text of a ByteSource. It sees the text as UTF-8, and has one mark to go back to. */
#pragma once
#include "doc/encoding.h"
#include "doc/reader.h"

typedef struct {
    ByteSource source;
    Decoder decoder;
    guchar *raw; /* Bytes that are not decoded yet. */
    size_t n_raw;
    GString *window;
    size_t next, mark;  /* Offsets in the window. */
    uint64_t forgotten; /* How much text came before the window. */
    uint32_t line, mark_line;
    uint32_t invalid_line; /* Of the first bytes that were not valid text, or 0. */
    bool marked, started, ended;
    bool marked_start; /* In place of marked: the source can give the text from its start again. */
    GError *error;     /* Why the text ended early. */
} Cursor;

void cursor_init(Cursor *cursor, ByteSource source);
void cursor_clear(Cursor *cursor);

/* Reads until wanted bytes are at hand, or the text ends, and returns how many are. The window may move. */
size_t cursor_fill(Cursor *cursor, size_t wanted);

static inline size_t cursor_peek(Cursor *cursor, size_t wanted)
{
    size_t at_hand = cursor->window->len - cursor->next;
    return at_hand >= wanted ? at_hand : cursor_fill(cursor, wanted);
}

/* The bytes at hand. A NUL follows them. */
static inline const char *cursor_text(const Cursor *cursor)
{
    return cursor->window->str + cursor->next;
}

/* Moves on by bytes that are at hand and hold no newline, or only as the last. */
static inline void cursor_advance(Cursor *cursor, size_t count)
{
    cursor->next += count;
    cursor->line += count > 0 && cursor_text(cursor)[-1] == '\n';
}

/* Moves on by any bytes that are at hand, to a place that is known to be in line. */
static inline void cursor_leap(Cursor *cursor, size_t count, uint32_t line)
{
    cursor->next += count;
    cursor->line = line;
}

/* How many of the first count bytes at hand belong to this line, with its newline. */
static inline size_t cursor_line_length(const Cursor *cursor, size_t count)
{
    const char *newline = memchr(cursor_text(cursor), '\n', count);
    return newline ? (size_t)(newline - cursor_text(cursor)) + 1 : count;
}

/* Moves past JSON's white space. Returns the byte that follows, or EOF. */
int cursor_skip_space(Cursor *cursor);

/* The mark is lost once the cursor has moved on by more than MAX_REWIND. */
void cursor_mark(Cursor *cursor);
bool cursor_rewind(Cursor *cursor);

/* A copy of a line since the mark, cut short if it is long. Empty when it is out of reach. */
char *cursor_copy_line(Cursor *cursor, uint32_t line);

uint32_t cursor_count_lines(const char *text, size_t length);
