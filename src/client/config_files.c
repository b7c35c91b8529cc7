#include "client/config_files.h"

#include "base/error.h"
#include "client/access.h"
#include "doc/reader.h"

enum { MOST_NAMES_SHOWN = 12 };

typedef struct {
    Arena *arena;
    const Value *root;
} FirstDocument;

static bool keep_first(void *context, Value *object, G_GNUC_UNUSED Arena *arena)
{
    FirstDocument *first = context;
    if (!first->root)
        first->root = value_copy(first->arena, object);
    return true;
}

static const Value *entries_of(const Value *root, const char *kind)
{
    g_autofree char *plural = g_strconcat(kind, "s", NULL);
    return value_get(root, plural);
}

static bool check_entries(const ConfigFile *file, const char *kind, GError **error)
{
    const Value *entries = entries_of(file->root, kind);
    if (entries && entries->type != VALUE_LIST)
        return error_set(error, BERTH_ERROR_INPUT, "%s: `%ss` must be a list", file->path, kind);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    VALUE_EACH (entry, entries) {
        const Value *name = value_get(entry, "name"), *fields = value_get(entry, kind);
        if (entry->type != VALUE_MAP || (name && name->type != VALUE_STRING) || (fields && fields->type != VALUE_MAP))
            return error_set(error, BERTH_ERROR_INPUT,
                             "%s:%u: each of `%ss` needs a `name` that is text, and a map `%s`", file->path,
                             entry->line, kind, kind);
        if (!g_hash_table_add(names, (char *)value_text(name)))
            return error_set(error, BERTH_ERROR_INPUT, "%s:%u: a second %s is named \"%s\"", file->path, entry->line,
                             kind, value_text(name));
    }
    return true;
}

static bool check_file(const ConfigFile *file, GError **error)
{
    const char *kind = value_text_at(file->root, "kind");
    if (*kind && !g_str_equal(kind, "Config"))
        return error_set(error, BERTH_ERROR_INPUT, "%s is not a kubeconfig: its kind is not Config", file->path);
    const Value *current = value_get(file->root, "current-context");
    if (current && current->type != VALUE_STRING)
        return error_set(error, BERTH_ERROR_INPUT, "%s:%u: `current-context` must be text", file->path, current->line);
    return check_entries(file, "cluster", error) && check_entries(file, "user", error) &&
           check_entries(file, "context", error);
}

/* The reader's own message may quote the text, which holds secrets. */
static bool fail_to_parse(const char *path, const char *text, uint32_t line, GError **error)
{
    const char *hint = strstr(text, "\n\t")     ? "; YAML cannot be indented with tabs"
                       : strstr(text, "\u00a0") ? "; it has a non-breaking space"
                       : strstr(text, "```")    ? "; remove the ``` around it"
                                                : "";
    return error_set(error, BERTH_ERROR_INPUT, "%s:%u: this is not the YAML or JSON of a kubeconfig%s", path,
                     MAX(line, 1), hint);
}

static bool add_file(Arena *arena, const char *path, ConfigFiles *files, GError **error)
{
    Bytes text = access_read_file(arena, path, error);
    if (!text.data)
        return false;
    g_auto(Faults) faults = {0};
    FirstDocument first = {arena};
    Bytes rest = text;
    if (!reader_read(byte_source_of(&rest), keep_first, &first, &faults))
        return fail_to_parse(path, text.data, faults.errors.n ? faults.errors.items->line : 0, error);
    span_append(arena, *files, (ConfigFile){arena_strdup(arena, path), first.root});
    return check_file(&files->items[files->n - 1], error);
}

bool config_files_read(Arena *arena, const char *path, ConfigFiles *files, GError **error)
{
    if (path)
        return add_file(arena, path, files, error);
    const char *listed = g_getenv("KUBECONFIG");
    if (!listed || !*listed) {
        const char *home = g_getenv("HOME");
        const char *usual = arena_printf(arena, "%s/.kube/config", home ? home : "");
        return !home || !g_file_test(usual, G_FILE_TEST_EXISTS) || add_file(arena, usual, files, error);
    }
    g_auto(GStrv) paths = g_strsplit(listed, ":", -1);
    for (char **next = paths; *next; next++) {
        if (g_file_test(*next, G_FILE_TEST_EXISTS) && !add_file(arena, *next, files, error))
            return false;
    }
    return true;
}

const char *config_files_current_context(ConfigFiles files)
{
    SPAN_EACH (file, files) {
        const char *name = value_text_at(file->root, "current-context");
        if (*name)
            return name;
    }
    return NULL;
}

ConfigEntry config_files_find(ConfigFiles files, const char *kind, const char *name)
{
    SPAN_EACH (file, files) {
        const Value *entry = value_find(entries_of(file->root, kind), "name", name);
        if (entry)
            return (ConfigEntry){kind, name, file->path, value_get(entry, kind)};
    }
    return (ConfigEntry){kind, name};
}

const char *config_files_context_names(Arena *arena, ConfigFiles files)
{
    g_autoptr(GString) names = g_string_new(NULL);
    size_t n = 0;
    SPAN_EACH (file, files) {
        VALUE_EACH (entry, entries_of(file->root, "context")) {
            const char *name = value_text_at(entry, "name");
            if (config_files_find(files, "context", name).file == file->path && n++ < MOST_NAMES_SHOWN)
                g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
        }
    }
    if (n > MOST_NAMES_SHOWN)
        g_string_append_printf(names, " and %zu more", n - MOST_NAMES_SHOWN);
    return n ? arena_strdup(arena, names->str) : "none";
}
