/* Cuts the body of a watch into events, in either encoding, however its bytes arrive. */
#pragma once
#include "base/bytes.h"
#include "doc/schema.h"
#include "doc/value.h"

typedef enum { WATCH_PUT, WATCH_DELETED, WATCH_BOOKMARK, WATCH_ERROR, WATCH_GARBLED } WatchEventType;

/* Valid until the stream is next used. */
typedef struct {
    WatchEventType type;
    const Value *object; /* With no managedFields. A Status for an error; NULL when garbled. */
} WatchEvent;

/* Ready for use once it has its resource. */
typedef struct {
    const Resource *resource;
    GString *partial; /* The start of an event whose end has not come, or NULL. */
    Arena arena;
} WatchStream;

/* Takes the next event off the front of *data. False once data is used up. After a garbled event, clear the stream. */
bool watch_stream_next(WatchStream *stream, Bytes *data, bool is_protobuf, WatchEvent *event);

/* Makes it ready for another watch. */
void watch_stream_clear(WatchStream *stream);
