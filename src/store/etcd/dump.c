/* Dumps of etcd. A restore takes many transactions, so it puts a mark of its own in the place of the format until the
 * last. That shuts out the servers, and a second restore; and if it stays, no server starts on the half that is there.
 */
#include "store/dump.h"

#include <inttypes.h>

#include "base/error.h"
#include "store/etcd/layout.h"

enum {
    /* Each page costs etcd a walk over all keys that are left. But only a small one surely fits an answer. */
    LARGE_PAGE = 1024,
    SMALL_PAGE = 128,
    MOST_READINGS = 5,
    /* Within what etcd allows by default. */
    MOST_PUTS = 100,
    LARGEST_TRANSACTION = 512 << 10,
};

static bool read_keys(Dump *dump, Members *members, const Layout *layout, int64_t revision, int64_t page_size,
                      GError **error)
{
    KeyRange rest = layout->keys;
    for (bool has_more = true; has_more;) {
        Etcd__Read read = etcd_read(rest, revision, page_size);
        const Etcd__Entries *page = members_ask(members, &read, &dump->arena, error);
        if (!page)
            return false;
        for (size_t i = 0; i < page->n_entries; i++) {
            const char *key = layout_key_of(layout, page->entries[i], &dump->arena);
            if (key)
                span_append(&dump->arena, dump->keys, (StoreChange){key, etcd_value(page->entries[i])});
        }
        has_more = page->has_more && page->n_entries > 0;
        if (has_more)
            key_range_pass(&dump->arena, &rest, page);
    }
    return true;
}

bool dump_from_etcd(Dump *dump, Loop *loop, const EtcdOptions *options, GError **error)
{
    g_autoptr(Members) members = members_new(loop, options, error);
    g_auto(Arena) arena = {0};
    Layout layout = layout_new(&arena, options->prefix);
    int64_t page_size = LARGE_PAGE;
    for (int readings = 1; members; readings++) {
        const Etcd__Entries *marks = layout_read_marks(&layout, members, &dump->arena, error);
        Origin origin;
        if (!marks || !layout_read_origin(&layout, marks, &origin, error))
            return false;
        const Etcd__Entry *secrets = etcd_find(marks, layout.secrets);
        dump->secrets = secrets ? etcd_value(secrets) : (Bytes){0};
        dump->revision = marks->header->revision + origin.offset;
        g_autoptr(GError) problem = NULL;
        if (read_keys(dump, members, &layout, marks->header->revision, page_size, &problem))
            return true;
        /* A refusal halfway is a compaction that has overtaken the reading. */
        bool is_overtaken = problem->code == BERTH_ERROR_INPUT;
        if ((!is_overtaken && page_size == SMALL_PAGE) || readings == MOST_READINGS) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        page_size = is_overtaken ? page_size : SMALL_PAGE;
        dump_clear(dump);
        *dump = (Dump){0};
    }
    return false;
}

typedef struct {
    Members *members;
    Layout layout;
    const char *format; /* What that mark is to hold. */
    const char *name;   /* What the mark of the restore holds meanwhile. */
    Arena arena;
} Restore;

static void restore_clear(Restore *restore)
{
    members_free(restore->members);
    arena_clear(&restore->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Restore, restore_clear)

static bool refuse_overtaken(const Restore *restore, GError **error)
{
    return error_set(error, BERTH_ERROR_IO, "another restore or a server has taken over %s/ in etcd meanwhile",
                     restore->layout.prefix);
}

/* A transaction that was repeated is declined the second time, so what counts is whether it has left its mark. */
static bool run_until_marked(Restore *restore, const Transaction *transaction, const char *key, const char *value,
                             GError **error)
{
    Arena *arena = &restore->arena;
    const Etcd__Entries *marks = members_ask(restore->members, transaction, arena, error)
                                     ? layout_read_marks(&restore->layout, restore->members, arena, error)
                                     : NULL;
    const Etcd__Entry *mark = marks ? etcd_find(marks, key) : NULL;
    return marks && ((mark && g_str_equal(arena_strndup(arena, etcd_value(mark).data, mark->value.len), value)) ||
                     refuse_overtaken(restore, error));
}

static bool begin(Restore *restore, const Dump *dump, bool may_replace, GError **error)
{
    Arena *arena = &restore->arena;
    const Layout *layout = &restore->layout;
    bool has_keys;
    if (!layout_has_keys(layout, restore->members, &has_keys, error))
        return false;
    const Etcd__Entries *marks = layout_read_marks(layout, restore->members, arena, error);
    if (!marks)
        return false;
    const Etcd__Entry *format = etcd_find(marks, layout->format), *earlier = etcd_find(marks, layout->restore);
    if (!may_replace && !earlier && (format || has_keys))
        return error_set(error, BERTH_ERROR_USAGE, "etcd holds a cluster under %s/ already", layout->prefix);
    Origin replaced = {0};
    layout_read_origin(layout, marks, &replaced, NULL);
    restore->format = layout_format_text(arena, dump_next_revision(dump, marks->header->revision + replaced.offset));
    restore->name = arena_printf(arena, "%016" PRIx64, loop_random());

    Transaction *clearing = transaction_new(arena);
    transaction_if_created_at(arena, clearing, layout->format, format ? format->created : 0);
    transaction_if_modified_at(arena, clearing, layout->restore, earlier ? earlier->modified : 0);
    /* The format goes first, so that no server passes the deletions on to its watchers. */
    const char *const doomed[] = {layout->format, layout->ticket, layout->guard, layout->secrets};
    for (size_t i = 0; i < G_N_ELEMENTS(doomed); i++)
        transaction_delete(arena, clearing, doomed[i]);
    transaction_delete_range(arena, clearing, layout->keys);
    transaction_put(arena, clearing, layout->restore, bytes_of_text(restore->name));
    return run_until_marked(restore, clearing, layout->restore, restore->name, error);
}

/* Moves *next past those that it has put. */
static bool put_some(Restore *restore, const Dump *dump, size_t *next, GError **error)
{
    g_auto(Arena) arena = {0};
    Transaction *batch = transaction_new(&arena);
    transaction_if_holds(&arena, batch, restore->layout.restore, restore->name);
    const char *first = dump->keys.items[*next].key;
    for (size_t size = 0; *next < dump->keys.n && batch->n_actions < MOST_PUTS; ++*next) {
        const StoreChange *key = &dump->keys.items[*next];
        size += key->value.size;
        if (size > LARGEST_TRANSACTION && batch->n_actions > 0)
            break;
        transaction_put(&arena, batch, arena_printf(&arena, "%s%s", restore->layout.prefix, key->key), key->value);
    }
    const Etcd__Verdict *verdict = members_ask(restore->members, batch, &arena, error);
    if (!verdict)
        g_prefix_error(error, "the restore has stopped at %s, and must be run again: ", first);
    return verdict && (verdict->has_acted || refuse_overtaken(restore, error));
}

static bool finish(Restore *restore, const Dump *dump, GError **error)
{
    Arena *arena = &restore->arena;
    const Layout *layout = &restore->layout;
    Transaction *opening = transaction_new(arena);
    transaction_if_holds(arena, opening, layout->restore, restore->name);
    transaction_delete(arena, opening, layout->restore);
    if (dump->secrets.size > 0)
        transaction_put(arena, opening, layout->secrets, dump->secrets);
    transaction_put(arena, opening, layout->format, bytes_of_text(restore->format));
    return run_until_marked(restore, opening, layout->format, restore->format, error);
}

bool dump_into_etcd(const Dump *dump, Loop *loop, const EtcdOptions *options, bool may_replace, GError **error)
{
    g_auto(Restore) restore = {members_new(loop, options, error)};
    restore.layout = layout_new(&restore.arena, options->prefix);
    if (!restore.members || !begin(&restore, dump, may_replace, error))
        return false;
    for (size_t next = 0; next < dump->keys.n;) {
        if (!put_some(&restore, dump, &next, error))
            return false;
    }
    return finish(&restore, dump, error);
}
