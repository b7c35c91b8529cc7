#include "agent/setup/trash.h"

#include <stdio.h>

#include "agent/setup/disk.h"
#include "agent/setup/tree_work.h"
#include "net/log.h"

#define PREFIX ".trash-"

struct Trash {
    Loop *loop;
    char *folder;
    GQueue waiting; /* Paths. */
    TreeWork *tree_work;
    Timer *timer;
};

static void go_on(void *context)
{
    Trash *trash = context;
    const char *failure = NULL;
    if (trash->tree_work && !tree_work_is_over(trash->tree_work, &failure))
        return;
    if (failure)
        log_warning("files are left until the next start", "cause", failure);
    g_clear_pointer(&trash->tree_work, tree_work_free);
    g_autofree char *next = g_queue_pop_head(&trash->waiting);
    if (next)
        trash->tree_work = tree_work_remove(trash->loop, next, trash->timer);
}

Trash *trash_new(Loop *loop, const char *folder)
{
    Trash *trash = g_new(Trash, 1);
    *trash = (Trash){loop, g_strdup(folder), .timer = timer_new(loop, go_on, trash)};
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_prefix(name, PREFIX))
            g_queue_push_tail(&trash->waiting, g_build_filename(folder, name, NULL));
    }
    timer_soon(trash->timer);
    return trash;
}

void trash_free(Trash *trash)
{
    if (!trash)
        return;
    tree_work_free(trash->tree_work);
    timer_free(trash->timer);
    g_queue_clear_full(&trash->waiting, g_free);
    g_free(trash->folder);
    g_free(trash);
}

bool trash_put(Trash *trash, const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *hidden = g_strdup_printf("%s/" PREFIX "%016" G_GINT64_MODIFIER "x", trash->folder, loop_random());
    if (!disk_unmount_below(path, error))
        return false;
    if (rename(path, hidden) != 0)
        return file_fail(error, "remove", path);
    g_queue_push_tail(&trash->waiting, g_steal_pointer(&hidden));
    timer_soon(trash->timer);
    return true;
}
