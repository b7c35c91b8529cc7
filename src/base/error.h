/* berth's GError domain. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define BERTH_ERROR (g_quark_from_static_string("berth"))

typedef enum {
    BERTH_ERROR_USAGE,
    BERTH_ERROR_INPUT,
    BERTH_ERROR_LIMIT,
    BERTH_ERROR_IO,
} BerthError;

/* Sets *error and returns false, for `return error_set(...)`. */
bool error_set(GError **error, BerthError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
