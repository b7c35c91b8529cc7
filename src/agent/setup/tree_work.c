#include "agent/setup/tree_work.h"

#include "agent/setup/disk.h"
#include "net/chore.h"

struct TreeWork {
    char *path;
    gid_t group;
    Timer *wake;
    Chore *chore;  /* NULL once it is over. */
    GError *error; /* The thread's, until then. */
};

static void remove_tree(void *job, const atomic_bool *must_stop)
{
    TreeWork *work = job;
    disk_remove(work->path, must_stop, &work->error);
}

static void share_tree(void *job, const atomic_bool *must_stop)
{
    TreeWork *work = job;
    disk_share(work->path, work->group, must_stop, &work->error);
}

static void on_done(void *job)
{
    TreeWork *work = job;
    g_clear_pointer(&work->chore, chore_free);
    timer_soon(work->wake);
}

static TreeWork *start(Loop *loop, ChoreWork *walk, const char *path, gid_t group, Timer *wake)
{
    TreeWork *work = g_new(TreeWork, 1);
    *work = (TreeWork){g_strdup(path), group, wake};
    work->chore = chore_start(loop, walk, on_done, work);
    return work;
}

TreeWork *tree_work_remove(Loop *loop, const char *path, Timer *wake)
{
    return start(loop, remove_tree, path, 0, wake);
}

TreeWork *tree_work_share(Loop *loop, const char *path, gid_t group, Timer *wake)
{
    return start(loop, share_tree, path, group, wake);
}

void tree_work_free(TreeWork *work)
{
    if (!work)
        return;
    chore_free(work->chore);
    g_clear_error(&work->error);
    g_free(work->path);
    g_free(work);
}

bool tree_work_is_over(const TreeWork *work, const char **failure)
{
    if (work->chore)
        return false;
    *failure = work->error ? work->error->message : NULL;
    return true;
}
