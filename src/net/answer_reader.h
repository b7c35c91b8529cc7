/* Takes an HTTP/1.1 answer apart as it arrives. evhttp's client can neither be held back nor hand its connection on. */
#pragma once
#include <event2/buffer.h>

#include "net/http.h"

typedef enum {
    PIECE_NONE, /* More must arrive. */
    PIECE_HEAD,
    PIECE_DATA,
    PIECE_END,
    PIECE_FAULT,
} AnswerPiece;

/* Zeroed for each answer, but for has_no_body. */
typedef struct {
    bool has_no_body; /* Whatever its head says: it answers a HEAD. */
    int status;
    Headers headers;
    bool is_last;      /* No other can follow it on its connection. */
    Bytes data;        /* Of PIECE_DATA. It is the start of the input, and leaves that at the next call. */
    const char *fault; /* In Go's words, since a probe shows them. */

    enum { AT_STATUS, AT_HEADER, AT_BODY, AT_CHUNK_SIZE, AT_CHUNK, AT_CHUNK_END, AT_TRAILER, AT_REST, AT_END } place;
    uint64_t left; /* Of the body or the chunk. */
    size_t head_size;
    Arena arena;
} AnswerReader;

AnswerPiece answer_reader_next(AnswerReader *reader, struct evbuffer *input);
void answer_reader_clear(AnswerReader *reader);
