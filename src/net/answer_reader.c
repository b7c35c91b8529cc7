#include "net/answer_reader.h"

enum { LARGEST_HEAD = 256 * 1024, LONGEST_QUOTE = 200 };

static AnswerPiece reject(AnswerReader *reader, const char *what, const char *text)
{
    g_autofree char *start = g_strndup(text, LONGEST_QUOTE), *escaped = g_strescape(start, NULL);
    reader->fault = arena_printf(&reader->arena, "%s \"%s\"", what, escaped);
    return PIECE_FAULT;
}

static AnswerPiece read_status(AnswerReader *reader, const char *line)
{
    const char *code = strchr(line, ' ');
    if (!code)
        return reject(reader, "malformed HTTP response", line);
    code += strspn(code, " ");
    const char *digits = arena_strndup(&reader->arena, code, strcspn(code, " "));
    guint64 status;
    if (strlen(digits) != 3 || !g_ascii_string_to_unsigned(digits, 10, 100, 999, &status, NULL))
        return reject(reader, "malformed HTTP status code", digits);
    if (!g_str_has_prefix(line, "HTTP/1."))
        return reject(reader, "malformed HTTP version", arena_strndup(&reader->arena, line, strcspn(line, " ")));
    reader->status = (int)status;
    reader->headers = (Headers){0};
    reader->is_last = g_str_has_prefix(line, "HTTP/1.0");
    reader->place = AT_HEADER;
    return PIECE_NONE;
}

static AnswerPiece finish_head(AnswerReader *reader)
{
    const char *coding = headers_get(reader->headers, "Transfer-Encoding");
    const char *length = headers_get(reader->headers, "Content-Length");
    const char *connection = headers_get(reader->headers, "Connection");
    int status = reader->status;
    if (status < 200 && status != 101) {
        reader->place = AT_STATUS;
        return PIECE_NONE;
    }
    if (reader->has_no_body || status == 101 || status == 204 || status == 304) {
        reader->place = AT_END;
    } else if (coding) {
        if (g_ascii_strcasecmp(coding, "chunked") != 0)
            return reject(reader, "unsupported transfer encoding:", coding);
        reader->place = AT_CHUNK_SIZE;
    } else if (length) {
        if (!g_ascii_string_to_unsigned(length, 10, 0, G_MAXINT64, &reader->left, NULL))
            return reject(reader, "bad Content-Length", length);
        reader->place = reader->left ? AT_BODY : AT_END;
    } else {
        reader->place = AT_REST;
        reader->left = UINT64_MAX;
    }
    reader->is_last |= status == 101 || reader->place == AT_REST || (connection && strcasestr(connection, "close"));
    return PIECE_HEAD;
}

static AnswerPiece read_header(AnswerReader *reader, char *line)
{
    if (!*line)
        return finish_head(reader);
    /* A line that continues another is long obsolete, and no header that counts here has one. */
    if (g_ascii_isspace(*line) && reader->headers.n)
        return PIECE_NONE;
    char *colon = strchr(line, ':');
    if (!colon)
        return reject(reader, "malformed MIME header: missing colon:", line);
    *colon = '\0';
    headers_add(&reader->arena, &reader->headers, line, g_strstrip(colon + 1));
    return PIECE_NONE;
}

static AnswerPiece read_chunk_size(AnswerReader *reader, char *line)
{
    line[strcspn(line, "; \t")] = '\0';
    if (!g_ascii_string_to_unsigned(line, 16, 0, G_MAXINT64, &reader->left, NULL))
        return reject(reader, "invalid chunk length", line);
    reader->place = reader->left ? AT_CHUNK : AT_TRAILER;
    reader->head_size = 0;
    return PIECE_NONE;
}

static AnswerPiece read_line(AnswerReader *reader, char *line)
{
    switch (reader->place) {
    case AT_STATUS:
        return read_status(reader, line);
    case AT_HEADER:
        return read_header(reader, line);
    case AT_CHUNK_SIZE:
        return read_chunk_size(reader, line);
    case AT_CHUNK_END:
        reader->place = AT_CHUNK_SIZE;
        return *line ? reject(reader, "malformed chunked encoding", line) : PIECE_NONE;
    default:
        reader->place = *line ? AT_TRAILER : AT_END;
        return PIECE_NONE;
    }
}

static AnswerPiece read_data(AnswerReader *reader, struct evbuffer *input)
{
    if (evbuffer_get_length(input) == 0)
        return PIECE_NONE;
    size_t size = MIN(MAX(evbuffer_get_contiguous_space(input), 1), reader->left);
    reader->data = (Bytes){(const char *)evbuffer_pullup(input, (ssize_t)size), size};
    reader->left -= size;
    if (reader->left == 0)
        reader->place = reader->place == AT_CHUNK ? AT_CHUNK_END : AT_END;
    return PIECE_DATA;
}

AnswerPiece answer_reader_next(AnswerReader *reader, struct evbuffer *input)
{
    evbuffer_drain(input, reader->data.size);
    reader->data = (Bytes){0};
    for (;;) {
        if (reader->place == AT_END)
            return PIECE_END;
        if (reader->place == AT_BODY || reader->place == AT_CHUNK || reader->place == AT_REST)
            return read_data(reader, input);
        size_t length;
        g_autofree char *line = evbuffer_readln(input, &length, EVBUFFER_EOL_CRLF);
        if (line)
            reader->head_size += length + 1;
        if (reader->head_size + (line ? 0 : evbuffer_get_length(input)) > LARGEST_HEAD) {
            reader->fault = "the server's response headers are too large";
            return PIECE_FAULT;
        }
        AnswerPiece piece = line ? read_line(reader, line) : PIECE_NONE;
        if (piece != PIECE_NONE || !line)
            return piece;
    }
}

void answer_reader_clear(AnswerReader *reader)
{
    arena_clear(&reader->arena);
    *reader = (AnswerReader){0};
}
