/* Reads, from the cluster of a kubeconfig, every kind that bears on scheduling. It sends nothing but GET. */
#pragma once
#include "cli/input/live_gaps.h"
#include "cli/options.h"
#include "doc/reader.h"

/* Reads the kubeconfig, and gives options the context's namespace unless they have one. NULL after an error. */
Live *live_new(Options *options, GError **error);
void live_free(Live *live); /* Accepts NULL. */

typedef struct {
    ObjectSink *take;
    void (*start_over)(void *context); /* All that was taken is void, for the server has dropped that version. */
    void *context;
} LiveSink;

/* Call it once. Objects come in a fixed order. Shows its progress on page, and sets *gaps, which live as long as live.
 * Without pods or nodes, or when a list fails, there is an error and no answer. */
bool live_read(Live *live, LiveSink sink, Page *page, Gaps *gaps, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)
