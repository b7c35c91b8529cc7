/* Watches. A watcher that keeps up is sent each change as it comes. One that does not is only a place in the history,
 * and is sent more as its peer takes it; so a slow peer costs no memory, and gets 410 once the history has left it. */
#pragma once
#include "server/call.h"

Step watch_begin;

void watchers_tell(const Change *change);

/* Now and then: sends bookmarks, and drops those that are stuck. */
void watchers_tend(Server *server);

void watchers_end_all(Server *server);
