/* Turns the bytes of a file into UTF-8. Like kubectl, it knows UTF-16 only by its byte order mark. */
#pragma once
#include "base/error.h"

typedef enum { ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE } Encoding;

typedef struct {
    Encoding encoding;
    bool replaced;         /* Some bytes were not valid, and became U+FFFD. */
    size_t first_replaced; /* Where the first did, in the text of that call. */
} Decoder;

enum { ENCODING_SAMPLE_SIZE = 64 };

/* Judges a file by its first ENCODING_SAMPLE_SIZE bytes. False if it is not text; the error says what it is. */
bool encoding_detect(const guchar *bytes, size_t size, Encoding *encoding, size_t *mark_size, GError **error);

/* Appends to text, and returns how many bytes it took. Unless is_last, it leaves a character that is cut short. */
size_t encoding_decode(Decoder *decoder, const guchar *bytes, size_t size, bool is_last, GString *text);
