/* Takes trees of files out of the way at once, and removes them one after another in the background. */
#pragma once
#include "net/loop.h"

typedef struct Trash Trash;

/* It keeps them in folder, under hidden names, and goes on with those that an earlier run left there. */
Trash *trash_new(Loop *loop, const char *folder);
void trash_free(Trash *trash); /* Accepts NULL. */

/* path is below the folder, and need not exist. What is mounted within it is unmounted, not emptied. */
bool trash_put(Trash *trash, const char *path, GError **error);
