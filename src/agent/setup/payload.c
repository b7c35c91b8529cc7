#include "agent/setup/payload.h"

#include "agent/lacks.h"
#include "agent/setup/downward.h"
#include "api/validation/syntax.h"
#include "base/base64.h"

static const char *const types[] = {"projected", "configMap", "secret", "downwardAPI"};

typedef struct {
    const Subject *pod;
    mode_t usual_mode;
    GTree *files; /* By path: a later source takes the place of an earlier. */
} Collector;

static const Value *body_of(const Value *volume)
{
    const Value *body = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(types) && !body; i++)
        body = value_get(volume, types[i]);
    return body;
}

const Value *payload_sources(Arena *arena, const Value *volume)
{
    const Value *body = body_of(volume);
    if (!body)
        return NULL;
    if (value_get(body, "sources"))
        return value_get(body, "sources");
    Value *sources = value_new(arena, VALUE_LIST);
    if (!value_get(volume, "projected"))
        value_append(sources, value_alias(arena, volume));
    return sources;
}

/* item may give a mode. */
static PayloadFile *add_file(Collector *collector, const char *path, Bytes content, const Value *item, GError **error)
{
    Arena *arena = collector->pod->arena;
    const char *fault = syntax_file_path(path);
    const char *clean = arena_adopt(arena, g_canonicalize_filename(path, "/")) + 1;
    if (fault || !*clean || g_str_has_prefix(clean, "..")) {
        error_set(error, BERTH_ERROR_INPUT, "the path \"%s\" %s", path, fault ? fault : "cannot name a file");
        return NULL;
    }
    PayloadFile *file = arena_new(arena, PayloadFile, 1);
    *file = (PayloadFile){clean, content, value_int(value_get(item, "mode"), collector->usual_mode) & 0777, (uid_t)-1};
    g_tree_replace(collector->files, (char *)clean, file);
    return file;
}

static Bytes content_of(Arena *arena, const Value *entry, bool is_encoded)
{
    return is_encoded || !value_is(entry, VALUE_STRING) ? base64_decode(arena, value_text(entry))
                                                        : (Bytes){entry->text, entry->length};
}

static bool add_object(Collector *collector, const Value *reference, bool is_secret, GError **error)
{
    Arena *arena = collector->pod->arena;
    const Value *object, *items = value_get(reference, "items");
    if (!subject_look_up(collector->pod, is_secret, reference, &object, error))
        return false;
    const Value *data = value_get(object, "data"), *binary = value_get(object, "binaryData");
    VALUE_EACH (entry, value_first(items) ? NULL : data) {
        if (!add_file(collector, entry->key, content_of(arena, entry, is_secret), NULL, error))
            return false;
    }
    VALUE_EACH (entry, value_first(items) ? NULL : binary) {
        if (!add_file(collector, entry->key, content_of(arena, entry, true), NULL, error))
            return false;
    }
    VALUE_EACH (item, items) {
        const char *key = value_text_at(item, "key");
        const Value *plain = value_member(data, key), *entry = plain ? plain : value_member(binary, key);
        if (!entry && !value_bool(value_get(reference, "optional"), false))
            return error_set(error, BERTH_ERROR_INPUT, "%s", lack_of_key_for_file(arena, is_secret, key));
        if (entry && !add_file(collector, value_text_at(item, "path"), content_of(arena, entry, is_secret || !plain),
                               item, error))
            return false;
    }
    return true;
}

static bool add_downward(Collector *collector, const Value *items, GError **error)
{
    VALUE_EACH (item, items) {
        const char *text = downward_text(collector->pod, NULL, item, error);
        if (!text || !add_file(collector, value_text_at(item, "path"), bytes_of_text(text), item, error))
            return false;
    }
    return true;
}

/* The user that all of the containers are told to run as, or NULL. */
static const Value *only_user(const Subject *pod)
{
    const Value *user = NULL;
    SPAN_EACH (container, pod->containers) {
        const Value *own = subject_security(pod, *container, "runAsUser");
        if (!own || (user && !value_equal(own, user)))
            return NULL;
        user = own;
    }
    return user;
}

/* Where it is known who will read a token, no one else may. */
static bool add_token(Collector *collector, const char *path, const char *token, GError **error)
{
    PayloadFile *file = token ? add_file(collector, path, bytes_of_text(token), NULL, error) : NULL;
    const Value *user = only_user(collector->pod);
    if (file && (user || subject_security(collector->pod, NULL, "fsGroup"))) {
        file->mode = 0600;
        file->owner = (uid_t)value_int(user, -1);
    }
    return file;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool payload_collect(Payload *payload, const Subject *pod, const Value *volume, TokenFinder *find_token, void *context,
                     GError **error)
{
    g_autoptr(GTree) files = g_tree_new(compare_paths);
    Collector collector = {pod, (mode_t)value_int(value_get(body_of(volume), "defaultMode"), 0644), files};
    VALUE_EACH (source, payload_sources(pod->arena, volume)) {
        const Value *config_map = value_get(source, "configMap"), *secret = value_get(source, "secret");
        const Value *token = value_get(source, "serviceAccountToken");
        if ((config_map && !add_object(&collector, config_map, false, error)) ||
            (secret && !add_object(&collector, secret, true, error)) ||
            (token && !add_token(&collector, value_text_at(token, "path"), find_token(context, token, error), error)) ||
            !add_downward(&collector, value_at(source, "downwardAPI.items"), error))
            return false;
    }
    *payload = (Payload){.group = value_int(subject_security(pod, NULL, "fsGroup"), -1)};
    for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node)) {
        PayloadFile *file = g_tree_node_value(node);
        if (payload->group >= 0)
            file->mode |= 0440;
        span_append(pod->arena, payload->files, *file);
    }
    return true;
}
