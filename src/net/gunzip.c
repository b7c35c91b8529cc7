#include "net/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_ONLY = 16, PIECE_SIZE = 32 * 1024 };

struct Gunzip {
    z_stream stream;
    bool is_damaged;
    char piece[PIECE_SIZE];
};

Gunzip *gunzip_new(void)
{
    Gunzip *gunzip = g_new0(Gunzip, 1);
    if (inflateInit2(&gunzip->stream, MAX_WBITS + GZIP_ONLY) != Z_OK)
        g_error("out of memory for zlib");
    return gunzip;
}

void gunzip_free(Gunzip *gunzip)
{
    if (gunzip)
        inflateEnd(&gunzip->stream);
    g_free(gunzip);
}

Bytes gunzip_next(Gunzip *gunzip, Bytes *input)
{
    z_stream *stream = &gunzip->stream;
    stream->next_in = (const Bytef *)input->data;
    stream->avail_in = (uInt)input->size;
    stream->next_out = (Bytef *)gunzip->piece;
    stream->avail_out = PIECE_SIZE;
    for (int result = Z_OK; result != Z_BUF_ERROR && stream->avail_out > 0 && !gunzip->is_damaged;) {
        result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END)
            inflateReset(stream); /* Another member may follow. */
        gunzip->is_damaged = result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR;
    }
    *input = (Bytes){(const char *)stream->next_in, stream->avail_in};
    return (Bytes){gunzip->piece, gunzip->is_damaged ? 0 : PIECE_SIZE - stream->avail_out};
}

bool gunzip_is_damaged(const Gunzip *gunzip)
{
    return gunzip->is_damaged;
}

bool gunzip_is_whole(const Gunzip *gunzip)
{
    return !gunzip->is_damaged && gunzip->stream.total_in == 0;
}
