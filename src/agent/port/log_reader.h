/* Turns a container's log files into what `kubectl logs` shows, a little at a time.
 * The runtime writes lines of the form "TIME stdout F text", with P for F where the text goes on in the next. */
#pragma once
#include "base/instant.h"

typedef struct LogReader LogReader;

typedef struct {
    int64_t tail;       /* Lines of the files, or -1 for all. Only this reaches back into those set aside. */
    int64_t most_bytes; /* 0 for no limit. */
    Instant since;
    bool shows_times;
    bool follows; /* Else it ends where the log ended when it was opened. */
} LogQuery;

typedef enum {
    READING_GOES_ON,
    READING_WAITS, /* It follows, and has given all there is. */
    READING_DONE,
    READING_FAILED,
} LogProgress;

LogReader *log_reader_new(const char *path, const LogQuery *query, GError **error);
void log_reader_free(LogReader *reader); /* Accepts NULL. */

/* Reads one block at most, and appends what comes of it, which may be nothing. */
LogProgress log_reader_next(LogReader *reader, GString *out, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogReader, log_reader_free)
