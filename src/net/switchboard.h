/* The connections to one server. Requests share one where the server speaks HTTP/2, and a further one is made only when
 * that is full or going away. Over HTTP/1.1 each has its own, which is then kept for the next. */
#pragma once
#include "net/http1.h"
#include "net/http2.h"

typedef struct Switchboard Switchboard;

/* It has one of the two. */
typedef struct {
    Http2 *shared;
    Http1 *own;
    unsigned era;
} Line;

/* It is worth asking again; or, with a failure, no connection could be made. It must not free the switchboard. */
typedef void SwitchboardHandler(void *context, const char *failure);

/* Borrows to. */
Switchboard *switchboard_new(Loop *loop, const Destination *to, bool may_speak_http2, SwitchboardHandler *on_news,
                             void *context);
void switchboard_free(Switchboard *board); /* Close the streams first. */

/* False while a connection is being made. */
bool switchboard_take(Switchboard *board, Line *line);
void switchboard_give_back(Switchboard *board, Line *line,
                           bool went_well); /* Zeroes line. Accepts one that is zeroed. */

/* No connection of today gets another request. Each is closed once it is idle. */
void switchboard_retire_all(Switchboard *board);

bool switchboard_is_dialing(const Switchboard *board);
