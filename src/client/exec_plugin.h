/* Runs a credential plugin, with no shell, while the loop goes on. Its standard error is berth's, as with kubectl. */
#pragma once
#include "client/access.h"

typedef struct PluginRun PluginRun;

/* Valid during the handler only. What is not set is NULL. */
typedef struct {
    const char *failure; /* It quotes nothing that the plugin printed. */
    const char *token, *certificate, *key;
    Instant expires; /* Or INSTANT_NEVER. */
} PluginResult;

/* Called once, on a later turn of the loop. It may free the run. */
typedef void PluginHandler(void *context, const PluginResult *result);

PluginRun *plugin_run_new(Loop *loop, const ExecPlugin *plugin, PluginHandler *on_result, void *context);
void plugin_run_free(PluginRun *run); /* Accepts NULL. Kills a plugin that still runs. */
