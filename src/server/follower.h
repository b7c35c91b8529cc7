/* Keeps the collections, the books and the watchers in step with the store. */
#pragma once
#include "server/state.h"

/* The bytes of replaced objects that the history may keep. A watcher that falls further behind must list again. */
enum { LARGEST_HISTORY = 64 << 20 };

StoreFollower follower_of(Server *server);

/* Forgets every object and change. */
void follower_forget(Server *server, int64_t revision);
