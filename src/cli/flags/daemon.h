/* Flags that the commands which keep running share, spelled as Kubernetes' components spell theirs. */
#pragma once
#include "cli/settings.h"
#include "client/election.h"

/* -v and --logging-format. */
extern const Setting log_settings[];
bool log_settings_apply(Settings settings, GError **error);

/* --kubeconfig, --master and the rate limit; and --server, where a command has it. The flags replace what options
 * holds. */
extern const Setting connection_settings[];
Client *connection_settings_open(Settings settings, Loop *loop, ClientOptions options, GError **error);

/* --leader-elect and its family. Fills in all but the callbacks; name is NULL when there is to be no election. */
extern const Setting election_settings[];
bool election_settings_read(Settings settings, const char *usual_lease, ElectionOptions *options, GError **error);
