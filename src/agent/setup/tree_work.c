#include "agent/setup/chore.h"

#include "agent/setup/disk.h"

#define LONGEST_PAUSE (INSTANT_SECOND / 4)

struct Chore {
    char *path;
    gid_t group;
    GThread *thread;
    atomic_bool must_stop, is_over;
    GError *error; /* The thread's, until it is over. */
    Timer *look, *wake;
    Duration pause;
};

static void *remove_tree(void *context)
{
    Chore *chore = context;
    disk_remove(chore->path, &chore->must_stop, &chore->error);
    chore->is_over = true;
    return NULL;
}

static void *share_tree(void *context)
{
    Chore *chore = context;
    disk_share(chore->path, chore->group, &chore->must_stop, &chore->error);
    chore->is_over = true;
    return NULL;
}

static void look(void *context)
{
    Chore *chore = context;
    chore->pause = CLAMP(2 * chore->pause, INSTANT_SECOND / 1000, LONGEST_PAUSE);
    if (chore->is_over)
        timer_soon(chore->wake);
    else
        timer_start(chore->look, chore->pause);
}

static Chore *start(Loop *loop, GThreadFunc work, const char *path, gid_t group, Timer *wake)
{
    Chore *chore = g_new(Chore, 1);
    *chore = (Chore){g_strdup(path), group, .look = timer_new(loop, look, chore), .wake = wake};
    chore->thread = g_thread_new("chore", work, chore);
    look(chore);
    return chore;
}

Chore *chore_remove(Loop *loop, const char *path, Timer *wake)
{
    return start(loop, remove_tree, path, 0, wake);
}

Chore *chore_share(Loop *loop, const char *path, gid_t group, Timer *wake)
{
    return start(loop, share_tree, path, group, wake);
}

void chore_free(Chore *chore)
{
    if (!chore)
        return;
    chore->must_stop = true;
    g_thread_join(chore->thread);
    timer_free(chore->look);
    g_clear_error(&chore->error);
    g_free(chore->path);
    g_free(chore);
}

bool chore_is_over(const Chore *chore, const char **failure)
{
    if (!chore->is_over)
        return false;
    *failure = chore->error ? chore->error->message : NULL;
    return true;
}
