#include "doc/json_scan.h"

#include "base/hash.h"

enum { SAFE_DIGITS = 18, CODE_DIGITS = 4 };

const char *json_scan_string(const char *text)
{
    while (*(text += strcspn(text, "\"\\")) == '\\')
        text += text[1] ? 2 : 1;
    return text;
}

bool json_scan_outline(const char *text, JsonOutline *outline)
{
    *outline = (JsonOutline){0};
    const char *at = text;
    size_t depth = 0;
    do {
        const char *start = at += strcspn(at, "\"{}[]");
        if (*at == '"')
            at = json_scan_string(at + 1);
        if (!*at)
            break;
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        outline->nesting = MAX(outline->nesting, depth);
        at++;
        bool counts_whole = *at == ':' && !json_scan_is_item_key(start + 1);
        outline->hash = hash_mix(outline->hash, counts_whole ? hash_bytes(start, at - start) : (guchar)*start);
    } while (depth > 0);
    outline->size = at - text;
    return depth == 0;
}

const char *json_scan_integer(const char *text)
{
    const char *digits = text + (*text == '-'), *end = digits;
    while (*end >= '0' && *end <= '9')
        end++;
    ptrdiff_t most = *digits == '0' ? 1 : SAFE_DIGITS;
    return end > digits && end - digits <= most && *end != '.' && *end != 'e' && *end != 'E' ? end : NULL;
}

/* From after the backslash. */
static const char *unescape(const char *text, char **out)
{
    static const char names[] = "\"\\/bfnrt", named[] = "\"\\/\b\f\n\r\t";
    const char *name = memchr(names, *text, sizeof names - 1);
    if (name) {
        *(*out)++ = named[name - names];
        return text + 1;
    }
    if (*text++ != 'u')
        return NULL;
    gunichar code = 0;
    for (int i = 0; i < CODE_DIGITS; i++, text++) {
        if (!g_ascii_isxdigit(*text))
            return NULL;
        code = 16 * code + g_ascii_xdigit_value(*text);
    }
    if (!code || !g_unichar_validate(code))
        return NULL;
    *out += g_unichar_to_utf8(code, *out);
    return text;
}

typedef guchar Chunk __attribute__((vector_size(16)));

/* How many bytes of chunk come before a quote, a backslash or a control character. */
static inline size_t plain_length(Chunk chunk)
{
    __auto_type stops = (chunk == '"') | (chunk == '\\') | (chunk < ' ');
    uint64_t halves[2];
    memcpy(halves, &stops, sizeof halves);
    for (size_t i = 0; i < 2; i++) {
        if (halves[i])
            return 8 * i + __builtin_ctzll(GUINT64_FROM_LE(halves[i])) / 8;
    }
    return sizeof chunk;
}

/* NULs stand for what lies past end. */
G_NO_INLINE
static Chunk last_chunk(const char *text, const char *end)
{
    Chunk chunk = {0};
    memcpy(&chunk, text, end - text);
    return chunk;
}

/* Copies up to the next quote, backslash or control character, or to end. Returns how much that was. */
static inline size_t copy_plain(const char *text, const char *end, char *out)
{
    size_t copied = 0, length;
    do {
        Chunk chunk;
        if (G_LIKELY(end - text - copied >= sizeof chunk))
            memcpy(&chunk, text + copied, sizeof chunk);
        else
            chunk = last_chunk(text + copied, end);
        memcpy(out + copied, &chunk, sizeof chunk);
        copied += length = plain_length(chunk);
    } while (length == sizeof(Chunk));
    return copied;
}

const char *json_scan_copy_string(const char *text, const char *end, char **out)
{
    while (text && text < end) {
        size_t length = copy_plain(text, end, *out);
        *out += length;
        text += length;
        if (text < end && *text == '"')
            return text;
        text = text < end && *text == '\\' ? unescape(text + 1, out) : NULL;
    }
    return NULL;
}
