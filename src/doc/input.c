#include "doc/input.h"

#include <stdio.h>

#include "doc/input_limits.h"

enum { RAW_SIZE = 64 << 10, LONGEST_COPIED_LINE = 1024 };

void input_init(Input *input, ByteSource source)
{
    *input = (Input){.source = source, .raw = g_malloc(RAW_SIZE), .window = g_string_new(""), .line = 1};
}

void input_clear(Input *input)
{
    g_free(input->raw);
    g_string_free(input->window, true);
    g_clear_error(&input->error);
}

uint32_t input_count_lines(const char *text, size_t length)
{
    uint32_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += text[i] == '\n';
    return count;
}

static void forget_the_past(Input *input)
{
    if (input->marked && input->next - input->mark > MAX_REWIND)
        input->marked = false;
    size_t past = input->marked ? input->mark : input->next;
    if (past > 0)
        g_string_erase(input->window, 0, (gssize)past);
    input->next -= past;
    input->mark = 0;
}

static void read_raw(Input *input)
{
    char *room = (char *)input->raw + input->n_raw;
    ssize_t count = input->source.read(input->source.context, room, RAW_SIZE - input->n_raw, &input->error);
    input->n_raw += MAX(count, 0);
    input->ended = count <= 0;
}

static void decode_raw(Input *input)
{
    Decoder *decoder = &input->decoder;
    size_t taken = 0;
    if (!input->started && !encoding_detect(input->raw, input->n_raw, &decoder->encoding, &taken, &input->error)) {
        input->ended = true;
        return;
    }
    input->started = true;
    taken += encoding_decode(decoder, input->raw + taken, input->n_raw - taken, input->ended, input->window);
    input->n_raw -= taken;
    memmove(input->raw, input->raw + taken, input->n_raw);
    if (decoder->replaced && !input->invalid_line)
        input->invalid_line = input->line + input_count_lines(input_text(input), decoder->first_replaced - input->next);
}

size_t input_fill(Input *input, size_t wanted)
{
    while (!input->ended && input->window->len - input->next < wanted) {
        forget_the_past(input);
        read_raw(input);
        if (!input->error && (input->started || input->ended || input->n_raw >= ENCODING_SAMPLE_SIZE))
            decode_raw(input);
    }
    return input->window->len - input->next;
}

int input_skip_space(Input *input)
{
    while (input_peek(input, 1)) {
        char c = *input_text(input);
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return (guchar)c;
        input_advance(input, 1);
    }
    return EOF;
}

void input_mark(Input *input)
{
    input->marked = true;
    input->mark = input->next;
    input->mark_line = input->line;
}

bool input_rewind(Input *input)
{
    if (input->marked) {
        input->next = input->mark;
        input->line = input->mark_line;
    }
    return input->marked;
}

char *input_copy_line(Input *input, uint32_t line)
{
    input_peek(input, LONGEST_COPIED_LINE);
    const char *text = input->marked && line >= input->mark_line ? input->window->str + input->mark : "";
    for (uint32_t at = input->mark_line; at < line && *text; at++) {
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
    return g_strndup(text, MIN(strcspn(text, "\n"), LONGEST_COPIED_LINE));
}
