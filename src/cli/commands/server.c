/* berth server */
#include "cli/command.h"
#include "cli/flags/daemon.h"
#include "cli/flags/etcd.h"
#include "cli/host/data_folder.h"
#include "cli/host/host.h"

static Status run(const Options *options, Console *console)
{
    g_auto(Host) host = {0};
    g_autoptr(GError) error = NULL;
    if (!host_open(&host, data_folder_path(options->settings, &host.arena), options->settings, &error))
        return host.is_stopping ? host_status(&host, console) : console_fail(console, "%s", error->message);
    if (host_await(&host, 1))
        host_serve(&host, console);
    return host_status(&host, console);
}

const Command server_command = {
    .name = "server",
    .usage = "[--data-dir DIR] [flags]",
    .summary = "Run the API server alone",
    .description = "Serves the Kubernetes API from a data folder or from etcd, with no scheduler, controllers or "
                   "nodes. Run berth's "
                   "or Kubernetes' own against it, with the kubeconfig that it writes into the folder.",
    .examples = (const Example[]){{"An API server on a free port", "berth server --data-dir lab --port 0"}, {0}},
    .settings = (const Setting *const[]){data_folder_settings, host_settings, etcd_settings, log_settings, NULL},
    .keeps_running = true,
    .run = run,
};
