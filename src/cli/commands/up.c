/* berth up */
#include "api/storage_class.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/daemon/scheduler_setup.h"
#include "cli/flags/daemon.h"
#include "cli/flags/etcd.h"
#include "cli/flags/fleet.h"
#include "cli/flags/node.h"
#include "cli/flags/simulated_nodes.h"
#include "cli/flags/timing.h"
#include "cli/host/data_folder.h"
#include "cli/host/seats.h"
#include "cli/host/seed.h"
#include "control/storage/provisioning.h"
#include "doc/reader.h"
#include "fleet/node_folder.h"
#include "registry/access/deed.h"
#include "runner/controllers.h"
#include "runner/scheduler.h"

enum { USUAL_NODES = 3 };

static const char default_class[] = "{apiVersion: storage.k8s.io/v1, kind: StorageClass,"
                                    " metadata: {name: standard, annotations: {" ANNOTATION_DEFAULT_CLASS ": 'true'}},"
                                    " provisioner: " PROVISIONER_SIMULATED ", volumeBindingMode: WaitForFirstConsumer}";

static const Setting own_settings[] = {
    {"filename", "PATH", "Start as a copy of the cluster in this file, folder or - for standard input. Repeatable.",
     .letter = 'f'},
    {"recursive", NULL, "Read subfolders too.", SETTING_SWITCH, .letter = 'R'},
    {"config", "FILE", "A KubeSchedulerConfiguration."},
    {0},
};

typedef struct {
    Host host;
    const char *temporary_folder;
    Seed seed;
    SchedulerSetup scheduling;
    ControllersOptions controlling;
    SimulationOptions simulating;
    /* All three components share these, and with them their watches. */
    Client *client;
    Recorder *recorder;
    Scheduler *scheduler;
    Controllers *controllers;
    Simulation *simulation;
    /* In their place, where other servers share the store. */
    ElectionOptions standing;
    Seats *seats;
    Fleet *fleet; /* NULL unless there are real nodes, or were. */
    bool has_nodes, has_real_nodes, is_name_taken;
    Arena arena;
} Up;

static void up_clear(Up *up)
{
    fleet_free(up->fleet);
    seats_free(up->seats);
    simulation_free(up->simulation);
    controllers_free(up->controllers);
    scheduler_free(up->scheduler);
    recorder_free(up->recorder);
    client_free(up->client);
    host_close(&up->host);
    if (up->temporary_folder)
        folder_remove(up->temporary_folder);
    scheduler_setup_clear(&up->scheduling);
    seed_clear(&up->seed);
    arena_clear(&up->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Up, up_clear)

static bool read_flags(Up *up, Settings settings, GError **error)
{
    if (settings_number(settings, "nodes", 0) > 0 && settings_have(settings, "filename"))
        return error_set(
            error, BERTH_ERROR_USAGE,
            "-f makes a simulated copy, so it cannot go with --nodes: start without it, and use kubectl apply");
    /* The delay lets the caches of several API servers catch up, which one on SQLite need not wait for. */
    if (!settings_have(settings, "etcd-servers"))
        up->controlling.timings.namespace_deletion_delay = 1;
    return election_settings_read(settings, "of each seat", &up->standing, error) &&
           timing_settings_read(settings, &up->controlling.timings, error) &&
           simulated_nodes_read(settings, USUAL_NODES, &up->arena, &up->simulating, error);
}

static bool read_files(Up *up, Settings settings, Console *console)
{
    if (!scheduler_setup_read(&up->scheduling, settings, "default-scheduler", console))
        return false;
    SettingList files = settings_list(settings, "filename", &up->arena);
    Options input = {.files = {files.items, files.n}, .recursive = settings_switch(settings, "recursive", false)};
    return files.n == 0 || seed_read(&up->seed, &input, console);
}

/* A copy is not kept unless a folder is named for it. */
static const char *choose_folder(Up *up, Settings settings, GError **error)
{
    if (!settings_have(settings, "filename") || settings_have(settings, "data-dir"))
        return data_folder_path(settings, &up->arena);
    g_autofree char *folder = g_dir_make_tmp("berth-XXXXXX", error);
    return up->temporary_folder = folder ? arena_strdup(&up->arena, folder) : NULL;
}

static bool prepare_real_nodes(Up *up, const char *folder, Settings settings, GError **error)
{
    FleetOptions options = {folder, .pods = timings_with_defaults(up->controlling.timings).cluster_cidr};
    if (!fleet_settings_read(settings, &up->arena, &options, error))
        return false;
    if (options.n_nodes == 0 && fleet_recall(folder) == 0)
        return true;
    if (!(up->fleet = fleet_new(&options, error)))
        return false;
    up->host.advertise_address = fleet_gateway(up->fleet);
    up->host.listens_where_advertised = up->has_real_nodes = options.n_nodes > 0;
    return true;
}

static Identity own_identity(Up *up)
{
    Identity identity = {"berth-up"};
    span_append(&up->arena, identity.groups, GROUP_MASTERS);
    return identity;
}

static void connect_within(Up *up)
{
    Identity identity = own_identity(up);
    Transport *transport = transport_to_handler(up->host.loop, server_handler(up->host.server), &identity);
    up->client = client_new_over(up->host.loop, transport, &(ClientOptions){"up", .wants_json = true});
    up->recorder = recorder_new(up->client);
}

static void on_nodes_listed(void *context, const Answer *answer)
{
    Up *up = context;
    up->has_nodes = !answer_is_ok(answer) || value_first(value_get(answer->object, "items"));
    host_arrive(&up->host);
}

static bool look_for_nodes(Up *up)
{
    client_call(up->client, &(Call){"GET", kind_resource(KIND_NODE), .query = "limit=1"}, on_nodes_listed, up);
    return host_await(&up->host, 1);
}

static void create_default_class(Up *up)
{
    Call call = {"POST", kind_resource(KIND_STORAGE_CLASS), .body = reader_parse(&up->arena, default_class, NULL)};
    client_call(up->client, &call, NULL, NULL);
}

static bool take_seats(Up *up)
{
    Host *host = &up->host;
    SchedulerOptions scheduling = {.config = up->scheduling.config, .metrics = host->metrics};
    up->seats =
        seats_new(host, &(SeatsOptions){own_identity(up), up->standing, scheduling, up->controlling, up->simulating});
    return host_await(host, N_SEATS);
}

/* On SQLite no lease is taken: the folder's lock already keeps a second instance out. */
static bool start_components(Up *up)
{
    Host *host = &up->host;
    up->controlling.timings.root_ca = host->authority.certificate;
    if (host->store->is_shared)
        return take_seats(up);
    up->scheduler = scheduler_new(up->client, &(SchedulerOptions){.config = up->scheduling.config,
                                                                  .recorder = up->recorder,
                                                                  .metrics = host->metrics,
                                                                  .shares_pod_watch = true,
                                                                  .on_synced = host_arrive,
                                                                  .context = host});
    up->controlling.recorder = up->simulating.recorder = up->recorder;
    up->controlling.on_synced = up->simulating.on_synced = host_arrive;
    up->controlling.context = up->simulating.context = host;
    up->controllers = controllers_new(up->client, &up->controlling);
    up->simulation = simulation_new(up->client, &up->simulating);
    scheduler_lead(up->scheduler, NULL);
    controllers_lead(up->controllers, NULL);
    return host_await(host, 3);
}

static void on_namesake(void *context, const Answer *answer)
{
    Up *up = context;
    up->is_name_taken = answer_is_ok(answer);
    host_arrive(&up->host);
}

/* Every `up` gives its nodes the same names, and two machines that are one Node both run its pods. */
static bool look_for_namesake(Up *up)
{
    if (!up->has_real_nodes || !up->seats || seats_lead(up->seats) || fleet_recall(up->host.folder) > 0)
        return true;
    client_call(up->client, &(Call){"GET", kind_resource(KIND_NODE), .name = node_name(&up->arena, 1)}, on_namesake,
                up);
    return host_await(&up->host, 1);
}

static Status serve(Up *up, Console *console)
{
    Host *host = &up->host;
    g_autoptr(GError) error = NULL;
    if (!look_for_namesake(up))
        return host_status(host, console);
    if (up->is_name_taken)
        return console_fail(console, "the cluster has the nodes of another `berth up --nodes`: leave out --nodes, and "
                                     "add machines with `berth agent`; or delete those Nodes if they are gone");
    if (up->fleet &&
        !fleet_start(up->fleet, up->client, &host->authority, listener_port(host->listener), host_arrive, host, &error))
        return console_fail(console, "%s", error->message);
    if (up->fleet && !host_await(host, 1))
        return host_status(host, console);
    if (up->fleet && fleet_has_failed(up->fleet))
        return console_fail(console, "a node cannot start; its logs are under %s/nodes", host->folder);
    host_serve(host, console);
    return host_status(host, console);
}

static Status run(const Options *options, Console *console)
{
    Settings settings = options->settings;
    g_auto(Up) up = {0};
    g_autoptr(GError) error = NULL;
    if (!read_flags(&up, settings, &error))
        return console_fail(console, "%s", error->message);
    if (!read_files(&up, settings, console))
        return STATUS_ERROR;
    const char *folder = choose_folder(&up, settings, &error);
    if (!folder || !prepare_real_nodes(&up, folder, settings, &error) || !host_open(&up.host, folder, settings, &error))
        return up.host.is_stopping ? host_status(&up.host, console) : console_fail(console, "%s", error->message);
    connect_within(&up);
    if (!host_await(&up.host, 1) || !look_for_nodes(&up))
        return host_status(&up.host, console);

    bool is_copy = settings_have(settings, "filename");
    if (is_copy && up.has_nodes)
        return console_fail(console, "%s holds a cluster already: leave out -f to go on with it, or name a new folder",
                            folder);
    if ((up.has_nodes || up.has_real_nodes || up.seed.n_nodes > 0) && !settings_have(settings, FLAG_SIMULATED_NODES))
        up.simulating.nodes = NULL;
    if (!up.has_nodes && up.seed.n_nodes == 0)
        create_default_class(&up);
    if (is_copy && !seed_plant(&up.seed, &up.host, up.client, console))
        return STATUS_OK;
    seed_clear(&up.seed);

    return start_components(&up) ? serve(&up, console) : host_status(&up.host, console);
}

static const Example examples[] = {
    {"Three simulated nodes, for kubectl", "berth up"},
    {"Three nodes that run real containers", "sudo berth up --nodes 3"},
    {"A thousand large simulated ones, kept in ./lab",
     "berth up --data-dir lab --simulated-nodes 1000 --simulated-capacity cpu=32,memory=128Gi"},
    {"A simulated copy of a real cluster", "berth snapshot cluster.json\nberth up -f cluster.json"},
    {0},
};

const Command up_command = {
    .name = "up",
    .usage = "[--data-dir DIR] [-f PATH] [flags]",
    .summary = "Run a whole cluster, of simulated or real nodes, for kubectl",
    .description =
        "Runs an API server, the controllers, the scheduler and simulated nodes in one process, and writes a "
        "kubeconfig into the data folder. A new cluster has a tainted control-plane node and two workers. "
        "No container runs.\n"
        "With --nodes, which takes root, it has real nodes instead: each with a containerd and a network namespace of "
        "its own. Nothing but the data folder is left of them when it stops.\n"
        "A later start goes on from the folder. With -f and no --data-dir, the copy is gone when it stops.",
    .examples = examples,
    .settings = (const Setting *const[]){data_folder_settings, own_settings, fleet_settings, simulated_node_settings,
                                         node_timing_settings, host_settings, etcd_settings, seat_settings,
                                         timing_settings, log_settings, NULL},
    .keeps_running = true,
    .run = run,
};
