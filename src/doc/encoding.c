#include "doc/encoding.h"

#include <stdint.h>
#include <string.h>

enum { LONGEST_CHARACTER = 4, REPLACEMENT_CHARACTER = 0xFFFD };

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t size;
    Encoding encoding;
    const char *refusal;
} signatures[] = {
    {MAGIC("\xFF\xFE\0\0"), .refusal = "this is UTF-32 text; save it as UTF-8"},
    {MAGIC("\0\0\xFE\xFF"), .refusal = "this is UTF-32 text; save it as UTF-8"},
    {MAGIC("\xEF\xBB\xBF"), ENCODING_UTF8},
    {MAGIC("\xFF\xFE"), ENCODING_UTF16_LE},
    {MAGIC("\xFE\xFF"), ENCODING_UTF16_BE},
    {MAGIC("\x1F\x8B"), .refusal = "this is compressed with gzip; unpack it first: zcat FILE | berth ... -f -"},
    {MAGIC("\x28\xB5\x2F\xFD"), .refusal = "this is compressed with zstd; unpack it first"},
    {MAGIC("\3757zXZ"), .refusal = "this is compressed with xz; unpack it first"},
    {MAGIC("PK\3\4"), .refusal = "this is a zip archive; unpack it first"},
    {MAGIC("k8s\0"), .refusal = "this is Kubernetes protobuf; ask for -o json or -o yaml"},
    {MAGIC("{\\rtf"), .refusal = "this is rich text (RTF); save it as plain text"},
};

static bool looks_like_utf16(const guchar *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        if (!bytes[i] == !bytes[i + 1])
            return false;
    }
    return size > 1;
}

bool encoding_detect(const guchar *bytes, size_t size, Encoding *encoding, size_t *mark_size, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (size < signatures[i].size || memcmp(bytes, signatures[i].magic, signatures[i].size) != 0)
            continue;
        if (signatures[i].refusal)
            return error_set(error, BERTH_ERROR_INPUT, "%s", signatures[i].refusal);
        *encoding = signatures[i].encoding;
        *mark_size = signatures[i].size;
        return true;
    }
    *encoding = ENCODING_UTF8;
    *mark_size = 0;
    if (!memchr(bytes, 0, MIN(size, ENCODING_SAMPLE_SIZE)))
        return true;
    if (looks_like_utf16(bytes, MIN(size, 8)))
        return error_set(error, BERTH_ERROR_INPUT, "this looks like UTF-16 with no byte order mark; save it as UTF-8");
    return error_set(error, BERTH_ERROR_INPUT, "this is a binary file, not YAML or JSON");
}

static void replace(Decoder *decoder, GString *text)
{
    if (!decoder->replaced)
        decoder->first_replaced = text->len;
    decoder->replaced = true;
    g_string_append_unichar(text, REPLACEMENT_CHARACTER);
}

static size_t ascii_length(const guchar *bytes, size_t size)
{
    size_t length = 0;
    for (uint64_t words[4]; length + sizeof words <= size; length += sizeof words) {
        memcpy(words, bytes + length, sizeof words);
        if ((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080U)
            break;
    }
    while (length < size && bytes[length] < 0x80)
        length++;
    return length;
}

/* The length of a character beyond ASCII. If it is malformed, of as much as could have begun one. */
static size_t utf8_length(const guchar *bytes, size_t size, bool *valid)
{
    guchar lead = bytes[0];
    size_t wanted = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    /* The second byte rules out overlong forms, surrogates and what lies past U+10FFFF. */
    guchar low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    guchar high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    size_t length = 1;
    for (; length < MIN(wanted, size) && bytes[length] >= low && bytes[length] <= high; length++) {
        low = 0x80;
        high = 0xBF;
    }
    *valid = length == wanted;
    return length;
}

static size_t decode_utf8(Decoder *decoder, const guchar *bytes, size_t size, bool is_last, GString *text)
{
    size_t copied = 0, at = 0;
    while ((at += ascii_length(bytes + at, size - at)) < size && (is_last || size - at >= LONGEST_CHARACTER)) {
        bool valid;
        size_t length = utf8_length(bytes + at, size - at, &valid);
        if (!valid) {
            g_string_append_len(text, (const char *)bytes + copied, (gssize)(at - copied));
            replace(decoder, text);
            copied = at + length;
        }
        at += length;
    }
    g_string_append_len(text, (const char *)bytes + copied, (gssize)(at - copied));
    return at;
}

static gunichar utf16_unit(const Decoder *decoder, const guchar *bytes)
{
    return decoder->encoding == ENCODING_UTF16_LE ? bytes[0] | bytes[1] << 8 : bytes[0] << 8 | bytes[1];
}

static size_t decode_utf16(Decoder *decoder, const guchar *bytes, size_t size, bool is_last, GString *text)
{
    size_t at = 0;
    for (; size - at >= (is_last ? 2 : LONGEST_CHARACTER); at += 2) {
        gunichar unit = utf16_unit(decoder, bytes + at);
        gunichar after = size - at >= LONGEST_CHARACTER ? utf16_unit(decoder, bytes + at + 2) : 0;
        if ((unit & 0xFC00) == 0xD800 && (after & 0xFC00) == 0xDC00) {
            unit = 0x10000 + ((unit & 0x3FF) << 10 | (after & 0x3FF));
            at += 2;
        }
        if (unit < 0x80)
            g_string_append_c(text, (char)unit);
        else if (g_unichar_validate(unit))
            g_string_append_unichar(text, unit);
        else
            replace(decoder, text);
    }
    if (is_last && at < size)
        replace(decoder, text);
    return is_last ? size : at;
}

size_t encoding_decode(Decoder *decoder, const guchar *bytes, size_t size, bool is_last, GString *text)
{
    return (decoder->encoding == ENCODING_UTF8 ? decode_utf8 : decode_utf16)(decoder, bytes, size, is_last, text);
}
