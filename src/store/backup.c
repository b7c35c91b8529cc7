#include "store/backup.h"

#include <inttypes.h>
#include <openssl/sha.h>

#include "base/error.h"

#define SEAL_WORD "sha256 "

enum { FORMAT = 1, SEAL_SIZE = sizeof SEAL_WORD + 2 * SHA256_DIGEST_LENGTH };

/* The last line, of SEAL_SIZE bytes. */
static char *seal_of(Bytes text)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)text.data, text.size, digest);
    GString *line = g_string_new(SEAL_WORD);
    for (size_t i = 0; i < sizeof digest; i++)
        g_string_append_printf(line, "%02x", digest[i]);
    return g_string_free(g_string_append_c(line, '\n'), false);
}

static void write_field(GString *out, const char *word, Bytes content)
{
    g_string_append_printf(out, "%s %zu\n", word, content.size);
    g_string_append_c(g_string_append_len(out, content.data, (gssize)content.size), '\n');
}

void backup_write(GString *out, const Dump *dump)
{
    g_string_printf(out, BACKUP_MAGIC "%d\nrevision %" PRId64 "\n", FORMAT, dump->revision);
    if (dump->secrets.size > 0)
        write_field(out, "secrets", dump->secrets);
    SPAN_EACH (key, dump->keys) {
        write_field(out, "key", bytes_of_text(key->key));
        write_field(out, "value", key->value);
    }
    g_autofree char *seal = seal_of(bytes_of_string(out));
    g_string_append(out, seal);
}

static void skip(Bytes *rest, size_t size)
{
    *rest = (Bytes){rest->data + size, rest->size - size};
}

static bool starts_with(Bytes text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

/* A line of start and a number. */
static bool read_line(Bytes *rest, const char *start, int64_t *number)
{
    const char *end = starts_with(*rest, start) ? memchr(rest->data, '\n', rest->size) : NULL;
    if (!end)
        return false;
    g_autofree char *digits = g_strndup(rest->data + strlen(start), end - rest->data - strlen(start));
    skip(rest, end + 1 - rest->data);
    return g_ascii_string_to_signed(digits, 10, 0, INT64_MAX / 4, number, NULL);
}

static bool read_field(Bytes *rest, const char *start, Bytes *content)
{
    int64_t size;
    if (!read_line(rest, start, &size) || (size_t)size >= rest->size || rest->data[size] != '\n')
        return false;
    *content = (Bytes){rest->data, size};
    skip(rest, size + 1);
    return true;
}

static bool read_body(Dump *dump, Bytes *rest)
{
    if (!read_line(rest, "revision ", &dump->revision) ||
        (starts_with(*rest, "secrets ") && !read_field(rest, "secrets ", &dump->secrets)))
        return false;
    for (const char *last = ""; rest->size > 0;) {
        Bytes name, value;
        if (!read_field(rest, "key ", &name) || !read_field(rest, "value ", &value))
            return false;
        const char *key = arena_strndup(&dump->arena, name.data, name.size);
        if (strlen(key) != name.size || !g_str_has_prefix(key, STORE_ROOT) || strcmp(key, last) <= 0)
            return false;
        span_append(&dump->arena, dump->keys, (StoreChange){key, value});
        last = key;
    }
    return true;
}

bool backup_read(Dump *dump, Bytes text, GError **error)
{
    Bytes rest = text;
    int64_t format;
    if (!read_line(&rest, BACKUP_MAGIC, &format) || format == 0)
        return error_set(error, BERTH_ERROR_INPUT, "it is not a file that berth backup wrote");
    if (format > FORMAT)
        return error_set(error, BERTH_ERROR_INPUT,
                         "it is in format %" PRId64 ", from a newer berth; this one reads up to format %d", format,
                         FORMAT);
    if (rest.size < SEAL_SIZE || !starts_with((Bytes){text.data + text.size - SEAL_SIZE, SEAL_SIZE}, SEAL_WORD))
        return error_set(error, BERTH_ERROR_INPUT, "it is cut short: it does not end in its checksum");
    rest.size -= SEAL_SIZE;
    g_autofree char *seal = seal_of((Bytes){text.data, text.size - SEAL_SIZE});
    if (memcmp(seal, rest.data + rest.size, SEAL_SIZE) != 0)
        return error_set(error, BERTH_ERROR_INPUT, "it is damaged: its checksum does not match");
    return read_body(dump, &rest) ||
           error_set(error, BERTH_ERROR_INPUT, "it is malformed near byte %td", rest.data - text.data);
}
