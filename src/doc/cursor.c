#include "doc/cursor.h"

#include <stdio.h>

#include "doc/input_limits.h"

enum { RAW_SIZE = 64 << 10, LONGEST_COPIED_LINE = 1024 };

static ssize_t read_memory(void *context, char *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
    Bytes *unread = context;
    size = MIN(size, unread->size);
    if (size > 0) {
        memcpy(buffer, unread->data, size);
        *unread = (Bytes){unread->data + size, unread->size - size};
    }
    return (ssize_t)size;
}

ByteSource byte_source_of(Bytes *unread)
{
    return (ByteSource){read_memory, unread};
}

void cursor_init(Cursor *cursor, ByteSource source)
{
    *cursor = (Cursor){.source = source, .raw = g_malloc(RAW_SIZE), .window = g_string_new(""), .line = 1};
}

void cursor_clear(Cursor *cursor)
{
    g_free(cursor->raw);
    g_string_free(cursor->window, true);
    g_clear_error(&cursor->error);
}

uint32_t cursor_count_lines(const char *text, size_t length)
{
    uint32_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += text[i] == '\n';
    return count;
}

static void forget_the_past(Cursor *cursor)
{
    if (cursor->marked && cursor->next - cursor->mark > MAX_REWIND)
        cursor->marked = false;
    /* A large List is one document, and keeping the start of it would take longer than reading it. */
    if (cursor->marked && cursor->forgotten + cursor->mark == 0 && cursor->next > RAW_SIZE && cursor->source.restart) {
        cursor->marked = false;
        cursor->marked_start = true;
    }
    size_t past = cursor->marked ? cursor->mark : cursor->next;
    if (past > 0)
        g_string_erase(cursor->window, 0, (gssize)past);
    cursor->forgotten += past;
    cursor->next -= past;
    cursor->mark = 0;
}

static void read_raw(Cursor *cursor)
{
    char *room = (char *)cursor->raw + cursor->n_raw;
    ssize_t count = cursor->source.read(cursor->source.context, room, RAW_SIZE - cursor->n_raw, &cursor->error);
    cursor->n_raw += MAX(count, 0);
    cursor->ended = count <= 0;
}

static void decode_raw(Cursor *cursor)
{
    Decoder *decoder = &cursor->decoder;
    size_t taken = 0;
    if (!cursor->started && !encoding_detect(cursor->raw, cursor->n_raw, &decoder->encoding, &taken, &cursor->error)) {
        cursor->ended = true;
        return;
    }
    cursor->started = true;
    taken += encoding_decode(decoder, cursor->raw + taken, cursor->n_raw - taken, cursor->ended, cursor->window);
    cursor->n_raw -= taken;
    memmove(cursor->raw, cursor->raw + taken, cursor->n_raw);
    if (decoder->replaced && !cursor->invalid_line)
        cursor->invalid_line =
            cursor->line + cursor_count_lines(cursor_text(cursor), decoder->first_replaced - cursor->next);
}

size_t cursor_fill(Cursor *cursor, size_t wanted)
{
    while (!cursor->ended && cursor->window->len - cursor->next < wanted) {
        forget_the_past(cursor);
        read_raw(cursor);
        if (!cursor->error && (cursor->started || cursor->ended || cursor->n_raw >= ENCODING_SAMPLE_SIZE))
            decode_raw(cursor);
    }
    return cursor->window->len - cursor->next;
}

int cursor_skip_space(Cursor *cursor)
{
    while (cursor_peek(cursor, 1)) {
        char c = *cursor_text(cursor);
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return (guchar)c;
        cursor_advance(cursor, 1);
    }
    return EOF;
}

void cursor_mark(Cursor *cursor)
{
    cursor->marked = true;
    cursor->marked_start = false;
    cursor->mark = cursor->next;
    cursor->mark_line = cursor->line;
}

/* Brings the text since the mark back into the window, if it was left to the source. */
static void recall(Cursor *cursor)
{
    uint64_t place = cursor->forgotten + cursor->next;
    if (!cursor->marked_start || place > MAX_REWIND || cursor->error)
        return;
    ByteSource source = cursor->source;
    uint32_t line = cursor->line;
    if (!source.restart(source.context, &cursor->error)) {
        cursor->ended = true;
        return;
    }
    cursor_clear(cursor);
    cursor_init(cursor, (ByteSource){source.read, source.context});
    cursor_mark(cursor);
    size_t at_hand = cursor_fill(cursor, place);
    cursor_leap(cursor, MIN(at_hand, place), line);
}

bool cursor_rewind(Cursor *cursor)
{
    recall(cursor);
    if (cursor->marked) {
        cursor->next = cursor->mark;
        cursor->line = cursor->mark_line;
    }
    return cursor->marked;
}

char *cursor_copy_line(Cursor *cursor, uint32_t line)
{
    recall(cursor);
    cursor_peek(cursor, LONGEST_COPIED_LINE);
    const char *text = cursor->marked && line >= cursor->mark_line ? cursor->window->str + cursor->mark : "";
    for (uint32_t at = cursor->mark_line; at < line && *text; at++) {
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
    return g_strndup(text, MIN(strcspn(text, "\n"), LONGEST_COPIED_LINE));
}
