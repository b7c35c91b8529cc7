/* Standard output and standard error, each styled for whatever is at its other end. */
#pragma once
#include "report/page.h"

typedef enum {
    STATUS_OK,
    STATUS_BAD_NEWS, /* The answer is whole, and somebody will not like it. */
    STATUS_ERROR,
} Status;

typedef struct {
    Page out, err;
} Console;

Console console_open(void);

/* Flushes both. Returns status, or STATUS_ERROR if the answer could not be written. */
Status console_close(Console *console, Status status);

/* Prints `berth: error: ...` and returns STATUS_ERROR. */
Status console_fail(Console *console, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether fd is a terminal that can move its cursor. */
bool console_is_interactive(int fd);
