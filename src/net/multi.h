/* A libcurl multi handle, and its connections, driven by the loop. */
#pragma once
#include "net/libcurl.h"
#include "net/loop.h"

typedef struct Multi Multi;

/* after_turn is called each time that libcurl has run, and may free the multi. Nothing below may be called from one of
 * libcurl's own callbacks. */
Multi *multi_new(Loop *loop, Callback *after_turn, void *context);
void multi_free(Multi *multi); /* Remove its transfers first. */

void multi_add(Multi *multi, CURL *easy);
void multi_remove(Multi *multi, CURL *easy);

/* A transfer that has ended, or NULL. */
CURL *multi_next_ended(Multi *multi, CURLcode *result);
