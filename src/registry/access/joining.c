#include "registry/access/joining.h"

#include "base/base64.h"

#define TOKEN_VERSION "berth1"
#define DOCUMENT_PREFIX "join-token-"

static bool is_hexadecimal(const char *text, size_t length)
{
    return strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

bool join_token_parse(Arena *arena, const char *text, JoinToken *token)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 5);
    if (g_strv_length(parts) != 4 || !g_str_equal(parts[0], TOKEN_VERSION) ||
        !is_hexadecimal(parts[1], JOIN_PIN_DIGITS) || !is_hexadecimal(parts[2], JOIN_ID_DIGITS) ||
        !is_hexadecimal(parts[3], JOIN_SECRET_DIGITS))
        return false;
    *token = (JoinToken){arena_strdup(arena, parts[1]), arena_strdup(arena, parts[2]), arena_strdup(arena, parts[3])};
    return true;
}

const char *join_token_format(Arena *arena, const JoinToken *token)
{
    return arena_printf(arena, TOKEN_VERSION ".%s.%s.%s", token->pin, token->id, token->secret);
}

const char *join_token_document_name(Arena *arena, const char *id)
{
    return arena_printf(arena, DOCUMENT_PREFIX "%s", id);
}

const char *join_token_id(const Value *document)
{
    const char *name = value_text_at(document, "metadata.name");
    return g_str_has_prefix(name, DOCUMENT_PREFIX) ? name + strlen(DOCUMENT_PREFIX) : name;
}

static char *hash_of(const JoinToken *token)
{
    g_autofree char *text = g_strconcat(token->pin, token->secret, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

Value *join_token_document(Arena *arena, const JoinToken *token, Instant expires)
{
    g_autofree char *hash = hash_of(token);
    Value *document = value_new(arena, VALUE_MAP);
    value_set_text(arena, value_ensure(arena, document, "metadata", VALUE_MAP), "name",
                   join_token_document_name(arena, token->id));
    value_set_text(arena, document, "type", JOIN_TOKEN_TYPE);
    Value *data = value_ensure(arena, document, "stringData", VALUE_MAP);
    value_set_text(arena, data, "hash", arena_strdup(arena, hash));
    value_set_text(arena, data, "expiration", instant_format(arena, expires));
    return document;
}

static const char *datum(Arena *arena, const Value *document, const char *key)
{
    return base64_decode(arena, value_text(value_get(value_get(document, "data"), key))).data;
}

Instant join_token_expiry(const Value *document)
{
    g_auto(Arena) arena = {0};
    Instant expires = INSTANT_UNSET;
    instant_parse(datum(&arena, document, "expiration"), &expires);
    return expires;
}

const char *join_token_refusal(const JoinToken *token, const Value *document, Instant now)
{
    /* These are hashes, so the time that comparing takes tells nothing of the secret. */
    g_auto(Arena) arena = {0};
    g_autofree char *shown = hash_of(token);
    const char *kept = datum(&arena, document, "hash");
    if (!value_text_is(value_get(document, "type"), JOIN_TOKEN_TYPE) || !g_str_equal(shown, kept))
        return "the token is wrong, or has been deleted";
    return now < join_token_expiry(document) ? NULL : "the token has expired";
}

const char *join_serving_name(Arena *arena, const char *node)
{
    return arena_printf(arena, "%s.nodes.berth.invalid", node);
}
