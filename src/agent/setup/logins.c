#include "agent/setup/logins.h"

#include "doc/wire_json.h"

#include "api/defaults/image.h"
#include "base/base64.h"

/* Where an image comes from, or what a login is good for. */
typedef struct {
    char *host;
    const char *port, *path;
} Source;

typedef struct {
    const char *key;
    RegistryLogin login;
} Match;

static Source split_source(Arena *arena, const char *text)
{
    size_t length = strcspn(text, "/");
    Source source = {arena_strndup(arena, text, length), "", text + length};
    char *colon = strrchr(source.host, ':');
    if (colon && !strchr(colon, ']')) {
        *colon = '\0';
        source.port = colon + 1;
    }
    if (g_str_equal(source.host, "index." DEFAULT_REGISTRY))
        source.host += strlen("index.");
    return source;
}

/* Docker writes its keys as URLs, some with the version of its protocol. */
static Source source_of_key(Arena *arena, const char *key)
{
    const char *after_scheme = strstr(key, "://");
    Source source = split_source(arena, after_scheme ? after_scheme + strlen("://") : key);
    if (g_str_has_prefix(source.path, "/v1/") || g_str_has_prefix(source.path, "/v2/"))
        source.path += strlen("/v1");
    return source;
}

/* A * stands for part of one label of the host, never for more. */
static bool covers(Source key, Source image)
{
    g_auto(GStrv) patterns = g_strsplit(key.host, ".", -1), labels = g_strsplit(image.host, ".", -1);
    if (g_strv_length(patterns) != g_strv_length(labels))
        return false;
    for (size_t i = 0; patterns[i]; i++) {
        if (!g_pattern_match_simple(patterns[i], labels[i]))
            return false;
    }
    return g_str_equal(key.port, image.port) && g_str_has_prefix(image.path, key.path);
}

static RegistryLogin login_of(Arena *arena, const Value *entry)
{
    const char *both = base64_decode(arena, value_text(value_get(entry, "auth"))).data, *colon = strchr(both, ':');
    if (colon)
        return (RegistryLogin){arena_strndup(arena, both, (size_t)(colon - both)), colon + 1};
    return (RegistryLogin){value_text_at(entry, "username"), value_text_at(entry, "password")};
}

/* NULL for a Secret that holds no logins. */
static const Value *entries_of(Arena *arena, const Value *secret)
{
    bool is_old = value_text_is(value_get(secret, "type"), "kubernetes.io/dockercfg");
    if (!is_old && !value_text_is(value_get(secret, "type"), "kubernetes.io/dockerconfigjson"))
        return NULL;
    Bytes json = base64_decode(
        arena, value_text(value_get(value_get(secret, "data"), is_old ? ".dockercfg" : ".dockerconfigjson")));
    const Value *config = wire_json_read(arena, json, WIRE_WHOLE, NULL);
    const Value *entries = is_old ? config : value_get(config, "auths");
    return value_is(entries, VALUE_MAP) ? entries : NULL;
}

static int compare_matches(const void *a, const void *b)
{
    return strcmp(((const Match *)b)->key, ((const Match *)a)->key);
}

RegistryLogins logins_for_image(Subject *pod, const char *image)
{
    Arena *arena = pod->arena;
    Source wanted = split_source(arena, image_with_registry(arena, image));
    g_autoptr(GArray) matches = g_array_new(false, false, sizeof(Match));
    const char *missing = NULL;
    VALUE_EACH (reference, value_get(pod->spec, "imagePullSecrets")) {
        const char *name = reference_name(reference);
        const Value *secret = value_get(pod->secrets, name);
        if (!secret && *name)
            missing = missing ? arena_printf(arena, "%s, %s", missing, name) : name;
        VALUE_EACH (entry, entries_of(arena, secret)) {
            Source key = source_of_key(arena, entry->key);
            const Match match = {arena_printf(arena, "%s%s", key.host, key.path), login_of(arena, entry)};
            if (covers(key, wanted))
                g_array_append_val(matches, match);
        }
    }
    if (missing)
        subject_warn(pod, "FailedToRetrieveImagePullSecret",
                     "Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.",
                     missing);
    g_array_sort(matches, compare_matches);
    RegistryLogins logins = {0};
    for (size_t i = 0; i < matches->len; i++)
        span_append(arena, logins, g_array_index(matches, Match, i).login);
    return logins;
}
