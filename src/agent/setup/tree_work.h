/* Work on a tree of files, which may be of any size. It has a thread of its own, so that the loop goes on. */
#pragma once
#include <sys/types.h>

#include "net/loop.h"

typedef struct Chore Chore;

/* wake is started when the chore is over. */
Chore *chore_remove(Loop *loop, const char *path, Timer *wake);
Chore *chore_share(Loop *loop, const char *path, gid_t group, Timer *wake);

/* Accepts NULL. Stops it where it is. */
void chore_free(Chore *chore);

/* If so, *failure is NULL or says what went wrong. */
bool chore_is_over(const Chore *chore, const char **failure);
