#include "doc/splitter.h"

static const char separator[] = "---";

enum { SEPARATOR_LENGTH = sizeof separator - 1, LONGEST_CHARACTER = 4 };

size_t splitter_peek(Splitter *splitter, size_t most)
{
    Cursor *cursor = splitter->cursor;
    size_t at_hand = cursor_peek(cursor, SEPARATOR_LENGTH);
    if (!splitter->mid_line && strncmp(cursor_text(cursor), separator, SEPARATOR_LENGTH) == 0)
        return 0;
    return cursor_line_length(cursor, MIN(at_hand, most));
}

void splitter_advance(Splitter *splitter, size_t count)
{
    cursor_advance(splitter->cursor, count);
    splitter->mid_line = cursor_text(splitter->cursor)[-1] != '\n';
}

void splitter_skip_document(Splitter *splitter)
{
    for (size_t count; (count = splitter_peek(splitter, SIZE_MAX));)
        splitter_advance(splitter, count);
}

bool splitter_skip_separator(Splitter *splitter)
{
    Cursor *cursor = splitter->cursor;
    splitter_advance(splitter, SEPARATOR_LENGTH);
    gunichar c;
    while (cursor_peek(cursor, LONGEST_CHARACTER),
           (c = g_utf8_get_char(cursor_text(cursor))) != '\n' && g_unichar_isspace(c))
        cursor_advance(cursor, g_unichar_to_utf8(c, NULL));
    for (size_t count; splitter->mid_line && (count = splitter_peek(splitter, SIZE_MAX));)
        splitter_advance(splitter, count);
    return c == '\n' || c == '#' || c == '\0';
}
