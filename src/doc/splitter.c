#include "doc/splitter.h"

static const char separator[] = "---";

enum { SEPARATOR_LENGTH = sizeof separator - 1, LONGEST_CHARACTER = 4 };

size_t splitter_peek(Splitter *splitter, size_t most)
{
    Input *input = splitter->input;
    size_t at_hand = input_peek(input, SEPARATOR_LENGTH);
    if (!splitter->mid_line && strncmp(input_text(input), separator, SEPARATOR_LENGTH) == 0)
        return 0;
    return input_line_length(input, MIN(at_hand, most));
}

void splitter_advance(Splitter *splitter, size_t count)
{
    input_advance(splitter->input, count);
    splitter->mid_line = input_text(splitter->input)[-1] != '\n';
}

void splitter_skip_document(Splitter *splitter)
{
    for (size_t count; (count = splitter_peek(splitter, SIZE_MAX));)
        splitter_advance(splitter, count);
}

bool splitter_skip_separator(Splitter *splitter)
{
    Input *input = splitter->input;
    splitter_advance(splitter, SEPARATOR_LENGTH);
    gunichar c;
    while (input_peek(input, LONGEST_CHARACTER),
           (c = g_utf8_get_char(input_text(input))) != '\n' && g_unichar_isspace(c))
        input_advance(input, g_unichar_to_utf8(c, NULL));
    for (size_t count; splitter->mid_line && (count = splitter_peek(splitter, SIZE_MAX));)
        splitter_advance(splitter, count);
    return c == '\n' || c == '#' || c == '\0';
}
