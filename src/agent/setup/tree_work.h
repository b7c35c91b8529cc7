/* Work on a tree of files, which may be of any size. It has a thread of its own, so that the loop goes on. */
#pragma once
#include <sys/types.h>

#include "net/loop.h"

typedef struct TreeWork TreeWork;

/* wake is started when the work is over. */
TreeWork *tree_work_remove(Loop *loop, const char *path, Timer *wake);
TreeWork *tree_work_share(Loop *loop, const char *path, gid_t group, Timer *wake);

/* Accepts NULL. Stops it where it is. */
void tree_work_free(TreeWork *work);

/* If so, *failure is NULL or says what went wrong. */
bool tree_work_is_over(const TreeWork *work, const char **failure);
