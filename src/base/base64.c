#include "base/base64.h"

char *base64_encode(Arena *arena, Bytes bytes)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes.data, bytes.size);
    return arena_strdup(arena, text);
}

Bytes base64_decode(Arena *arena, const char *text)
{
    size_t size = 0;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    return (Bytes){arena_strndup(arena, size ? (const char *)bytes : "", size), size};
}

char *base64_url_encode(Arena *arena, Bytes bytes)
{
    char *text = base64_encode(arena, bytes);
    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

Bytes base64_url_decode(Arena *arena, Bytes text)
{
    g_autofree char *padded = g_strdup_printf("%.*s%.*s", (int)text.size, text.data, (int)(-text.size % 4), "===");
    return base64_decode(arena, g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'));
}
