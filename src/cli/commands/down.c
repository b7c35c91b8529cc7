#include "cli/command.h"
#include "cli/host/data_folder.h"
#include "fleet/fleet.h"

static Status run(const Options *options, Console *console)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    const char *folder = data_folder_path(options->settings, &arena);
    pid_t stopped;
    if (!data_folder_vacate(folder, &stopped, &error) || !fleet_await_end(folder, &error))
        return console_fail(console, "%s", error->message);
    page_line(&console->out, 0, TONE_PLAIN, stopped ? "Stopped the cluster in %s." : "No cluster is running in %s.",
              folder);
    return STATUS_OK;
}

const Command down_command = {
    .name = "down",
    .usage = "[--data-dir DIR]",
    .summary = "Stop a cluster that up or server started",
    .description = "Stops the cluster that is running from a data folder, with its containers, and waits until "
                   "nothing is left of it. Its data and images stay, and 'berth up' goes on from it.",
    .examples = (const Example[]){{"Stop the cluster in ./lab", "berth down --data-dir lab"}, {0}},
    .settings = (const Setting *const[]){data_folder_settings, NULL},
    .run = run,
};
