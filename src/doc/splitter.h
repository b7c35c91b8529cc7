/* Cuts YAML into documents as kubectl does: at every line that starts with `---`, whatever the YAML around it says. */
#pragma once
#include "doc/cursor.h"

typedef struct {
    Cursor *cursor;
    bool mid_line;
} Splitter;

/* How many bytes at cursor_text belong to the document, up to most and to the end of a line. 0 once it is over. */
size_t splitter_peek(Splitter *splitter, size_t most);
void splitter_advance(Splitter *splitter, size_t count);

void splitter_skip_document(Splitter *splitter);

/* Moves past the line that ended a document. False if more than a comment follows the dashes. */
bool splitter_skip_separator(Splitter *splitter);
