#include "api/defaults/image.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define HEX DIGITS "abcdef"

enum { LONGEST_NAME = 255, LONGEST_TAG = 128, IMAGE_ID_LENGTH = 64 };

static bool is_digest(const char *text)
{
    static const struct {
        const char *prefix;
        size_t length;
    } algorithms[] = {{"sha256:", 64}, {"sha384:", 96}, {"sha512:", 128}};
    for (size_t i = 0; i < G_N_ELEMENTS(algorithms); i++) {
        if (g_str_has_prefix(text, algorithms[i].prefix)) {
            const char *hex = text + strlen(algorithms[i].prefix);
            return strspn(hex, HEX) == algorithms[i].length && !hex[algorithms[i].length];
        }
    }
    return false;
}

/* Lower-case words, joined by a slash, a dot, one or two underscores, or dashes. */
static bool is_repository(const char *text, const char *end)
{
    for (size_t word; (word = strspn(text, LOWER DIGITS)) > 0;) {
        text += word;
        if (text >= end)
            return true;
        if (*text == '/' || *text == '.')
            text++;
        else
            text += *text == '_' ? MIN(strspn(text, "_"), 2) : strspn(text, "-");
    }
    return false;
}

/* A host name or a bracketed IPv6 address, with an optional port. */
static bool is_registry(const char *text, const char *end)
{
    if (*text == '[') {
        text += 1 + strspn(text + 1, HEX "ABCDEF:");
        if (*text++ != ']')
            return false;
    } else {
        for (bool more = true; more; text += more) {
            if (!g_ascii_isalnum(*text))
                return false;
            while (g_ascii_isalnum(*text) || *text == '-')
                text++;
            if (text[-1] == '-')
                return false;
            more = *text == '.';
        }
    }
    if (*text == ':' && g_ascii_isdigit(text[1]))
        text += 1 + strspn(text + 1, DIGITS);
    return text == end;
}

static bool is_name(const char *text, const char *end)
{
    const char *slash = memchr(text, '/', end - text);
    if (slash && is_registry(text, slash))
        text = slash + 1;
    return end - text <= LONGEST_NAME && is_repository(text, end);
}

static bool is_tag(const char *text, const char *end)
{
    bool is_sound = text < end && end - text <= LONGEST_TAG && *text != '.' && *text != '-';
    for (; text < end; text++)
        is_sound &= g_ascii_isalnum(*text) || strchr("_.-", *text);
    return is_sound;
}

/* The colon before its tag, or NULL. */
static const char *find_tag(const char *image, const char *digest)
{
    const char *slash = memrchr(image, '/', digest - image);
    const char *last_part = slash ? slash : image;
    return memchr(last_part, ':', digest - last_part);
}

bool image_is_well_formed(const char *image)
{
    const char *digest = strchrnul(image, '@'), *tag = find_tag(image, digest);
    bool is_image_id = strlen(image) == IMAGE_ID_LENGTH && strspn(image, HEX) == IMAGE_ID_LENGTH;
    return !is_image_id && is_name(image, tag ?: digest) && (!tag || is_tag(tag + 1, digest)) &&
           (!*digest || is_digest(digest + 1));
}

bool image_is_latest(const char *image)
{
    const char *digest = strchrnul(image, '@'), *tag = find_tag(image, digest);
    bool is_latest = tag ? (size_t)(digest - tag) == strlen(":latest") && g_str_has_prefix(tag, ":latest") : !*digest;
    return is_latest && image_is_well_formed(image);
}

const char *image_with_registry(Arena *arena, const char *image)
{
    const char *slash = strchr(image, '/');
    if (g_str_has_prefix(image, DEFAULT_REGISTRY "/"))
        image = slash + 1;
    else if (slash && (image + strcspn(image, ".:") < slash || g_str_has_prefix(image, "localhost/")))
        return image;
    return arena_printf(arena, DEFAULT_REGISTRY "/%s%s", strchr(image, '/') ? "" : "library/", image);
}

const char *image_full_name(Arena *arena, const char *image)
{
    if (!image_is_well_formed(image))
        return NULL;
    const char *digest = strchrnul(image, '@');
    const char *ending = find_tag(image, digest) || *digest ? "" : ":latest";
    return arena_printf(arena, "%s%s", image_with_registry(arena, image), ending);
}
