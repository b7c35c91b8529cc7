#include "store/etcd/layout.h"

#include <inttypes.h>

#include "base/error.h"

enum { FORMAT = 1 };

Layout layout_new(Arena *arena, const char *prefix)
{
    size_t length = strlen(prefix);
    while (length > 0 && prefix[length - 1] == '/')
        length--;
    prefix = arena_printf(arena, "%s%.*s", length == 0 || *prefix == '/' ? "" : "/", (int)length, prefix);
    Layout layout = {
        .prefix = prefix,
        .keys = key_range_under(arena, arena_printf(arena, "%s" STORE_ROOT, prefix)),
        .marks = key_range_under(arena, arena_printf(arena, "%s/.", prefix)),
        .format = arena_printf(arena, "%s/.format", prefix),
        .ticket = arena_printf(arena, "%s/.ticket", prefix),
        .guard = arena_printf(arena, "%s/.guard", prefix),
        .secrets = arena_printf(arena, "%s/.secrets", prefix),
        .restore = arena_printf(arena, "%s/.restore", prefix),
    };
    layout.all = (KeyRange){layout.marks.first, layout.keys.end};
    return layout;
}

const char *layout_key_of(const Layout *layout, const Etcd__Entry *entry, Arena *arena)
{
    ProtobufCBinaryData root = layout->keys.first;
    if (entry->key.len < root.len || memcmp(entry->key.data, root.data, root.len) != 0)
        return NULL;
    return arena_strndup(arena, (const char *)entry->key.data, entry->key.len) + strlen(layout->prefix);
}

const Etcd__Entries *layout_read_marks(const Layout *layout, Members *members, Arena *arena, GError **error)
{
    Etcd__Read read = etcd_read(layout->marks, 0, 0);
    return members_ask(members, &read, arena, error);
}

const char *layout_format_text(Arena *arena, int64_t offset)
{
    return arena_printf(arena, "berth %d %" PRId64, FORMAT, offset);
}

bool layout_read_origin(const Layout *layout, const Etcd__Entries *marks, Origin *origin, GError **error)
{
    if (etcd_find(marks, layout->restore))
        return error_set(error, BERTH_ERROR_INPUT,
                         "a restore into %s/ in etcd has not finished: wait for it, or run berth restore again",
                         layout->prefix);
    const Etcd__Entry *mark = etcd_find(marks, layout->format);
    if (!mark)
        return error_set(error, BERTH_ERROR_INPUT, "etcd holds no cluster of berth under %s/; see --etcd-prefix",
                         layout->prefix);
    g_autofree char *text = g_strndup(etcd_value(mark).data, mark->value.len);
    g_auto(GStrv) words = g_strsplit(text, " ", 3);
    int64_t format = 0;
    if (g_strv_length(words) >= 2 && g_str_equal(words[0], "berth"))
        g_ascii_string_to_signed(words[1], 10, 1, INT64_MAX, &format, NULL);
    if (format > FORMAT)
        return error_set(error, BERTH_ERROR_INPUT,
                         "%s/ in etcd is in format %" PRId64
                         ", from a newer berth; this one reads up to format %d, and has left it as it was",
                         layout->prefix, format, FORMAT);
    origin->birth = mark->created;
    return (format && words[2] && g_ascii_string_to_signed(words[2], 10, 0, INT64_MAX / 2, &origin->offset, NULL)) ||
           error_set(error, BERTH_ERROR_INPUT, "%s in etcd is damaged, or another program's", layout->format);
}

bool layout_has_keys(const Layout *layout, Members *members, bool *has_keys, GError **error)
{
    g_auto(Arena) arena = {0};
    Etcd__Read read = etcd_read(layout->keys, 0, 1);
    const Etcd__Entries *found = members_ask(members, &read, &arena, error);
    *has_keys = found && found->n_entries > 0;
    return found;
}

/* Of servers that start together, one does it. */
static bool mark_as_ours(const Layout *layout, Members *members, Arena *arena, GError **error)
{
    Transaction *marking = transaction_new(arena);
    transaction_if_created_at(arena, marking, layout->format, 0);
    transaction_if_created_at(arena, marking, layout->restore, 0);
    transaction_put(arena, marking, layout->format, bytes_of_text(layout_format_text(arena, 0)));
    return members_ask(members, marking, arena, error);
}

bool layout_open(const Layout *layout, Members *members, Origin *origin, GError **error)
{
    g_auto(Arena) arena = {0};
    /* Keys are written only under a mark. So if there are some, and after that no mark, they are not berth's. */
    bool has_keys;
    if (!layout_has_keys(layout, members, &has_keys, error) ||
        (!has_keys && !mark_as_ours(layout, members, &arena, error)))
        return false;
    const Etcd__Entries *marks = layout_read_marks(layout, members, &arena, error);
    if (marks && !etcd_find(marks, layout->format) && !etcd_find(marks, layout->restore))
        return error_set(error, BERTH_ERROR_INPUT,
                         "etcd has keys under %s" STORE_ROOT " that are not berth's; choose another --etcd-prefix",
                         layout->prefix);
    return marks && layout_read_origin(layout, marks, origin, error);
}

Bytes etcd_agree_on_secrets(Loop *loop, const EtcdOptions *options, Bytes proposal, Arena *arena, GError **error)
{
    g_autoptr(Members) members = members_new(loop, options, error);
    Layout layout = layout_new(arena, options->prefix);
    const Etcd__Entries *marks = members ? layout_read_marks(&layout, members, arena, error) : NULL;
    Origin origin = {0};
    while (marks && layout_read_origin(&layout, marks, &origin, error)) {
        const Etcd__Entry *agreed = etcd_find(marks, layout.secrets);
        if (agreed)
            return etcd_value(agreed);
        Transaction *offer = transaction_new(arena);
        transaction_if_created_at(arena, offer, layout.format, origin.birth);
        transaction_if_created_at(arena, offer, layout.secrets, 0);
        transaction_put(arena, offer, layout.secrets, proposal);
        marks = members_ask(members, offer, arena, error) ? layout_read_marks(&layout, members, arena, error) : NULL;
    }
    return (Bytes){0};
}
