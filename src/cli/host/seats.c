#include "cli/host/seats.h"

#include "cli/daemon/daemon.h"

#define LEAVING_LIMIT (5 * INSTANT_SECOND)

const Setting seat_settings[] = {
    {"leader-elect-lease-duration", "TIME", "On etcd: how long others wait for a silent leader (default: 15s).",
     SETTING_DURATION},
    {"leader-elect-renew-deadline", "TIME", "How long a leader tries to renew before it stands down (default: 10s).",
     SETTING_DURATION},
    {"leader-elect-retry-period", "TIME", "The time between tries (default: 2s).", SETTING_DURATION},
    {0},
};

typedef struct Seat Seat;

typedef struct {
    const char *lease;
    void (*start)(Seat *seat);
    void (*lead)(Seat *seat);
    Callback *stand_by;
    void (*finish)(Seat *seat);
} Office;

struct Seat {
    Seats *seats;
    const Office *office;
    Series *status;
    Timer *restart;
    bool has_arrived;
    const char *identity; /* It keeps its first, or after an outage it would wait for its own Lease to end. */
    /* All of these are made anew after a loss. The client is its own, since the election fences its writes. */
    Client *client;
    Recorder *recorder;
    Election *election;
    Scheduler *scheduler;
    Controllers *controllers;
    Simulation *simulation;
};

struct Seats {
    Host *host;
    SeatsOptions options;
    Seat all[N_SEATS];
    size_t n_leaving;
    bool is_leaving, have_left;
};

static void arrive(void *context)
{
    Seat *seat = context;
    if (!seat->has_arrived)
        host_arrive(seat->seats->host);
    seat->has_arrived = true;
}

static void on_won(void *context)
{
    Seat *seat = context;
    series_set(seat->status, 1);
    if (!seat->seats->is_leaving)
        seat->office->lead(seat);
}

static void on_lost(void *context)
{
    timer_soon(((Seat *)context)->restart);
}

static void stand(void *context)
{
    Seat *seat = context;
    ElectionOptions options = seat->seats->options.election;
    options.name = seat->office->lease;
    options.on_won = on_won;
    options.on_lost = on_lost;
    options.on_beaten = seat->office->stand_by;
    options.context = seat;
    options.identity = seat->identity;
    if (seat->seats->is_leaving)
        return;
    seat->election = election_new(seat->client, &options);
    if (!seat->identity)
        seat->identity = arena_strdup(&seat->seats->host->arena, election_identity(seat->election));
}

static void on_left(void *context)
{
    Seats *seats = ((Seat *)context)->seats;
    seats->have_left |= --seats->n_leaving == 0;
}

static void resign(void *context)
{
    election_resign(((Seat *)context)->election, on_left, context);
}

static void start_scheduler(Seat *seat)
{
    SchedulerOptions options = seat->seats->options.scheduling;
    options.recorder = seat->recorder;
    options.on_synced = stand;
    options.context = seat;
    seat->scheduler = scheduler_new(seat->client, &options);
}

static void lead_scheduler(Seat *seat)
{
    scheduler_lead(seat->scheduler, seat->election);
    arrive(seat);
}

static void finish_scheduler(Seat *seat)
{
    scheduler_stop(seat->scheduler, resign, seat);
}

static void start_controllers(Seat *seat)
{
    ControllersOptions options = {seat->seats->options.controlling.timings, seat->recorder, stand, seat};
    seat->controllers = controllers_new(seat->client, &options);
}

static void on_simulating(void *context)
{
    ((Seat *)context)->seats->options.simulating.nodes = NULL; /* One that is deleted later stays so. */
    arrive(context);
}

static void lead_controllers(Seat *seat)
{
    SimulationOptions options = seat->seats->options.simulating;
    options.recorder = seat->recorder;
    options.on_synced = on_simulating;
    options.context = seat;
    seat->simulation = simulation_new(seat->client, &options);
    controllers_lead(seat->controllers, seat->election);
}

/* The leader runs every simulated node, so those that this process was asked for need only be created. */
static void hand_over_nodes(void *context)
{
    Seat *seat = context;
    VALUE_EACH (node, seat->seats->options.simulating.nodes)
        client_call(seat->client, &(Call){"POST", kind_resource(KIND_NODE), .body = node}, NULL, NULL);
    on_simulating(seat);
}

static void finish_controllers(Seat *seat)
{
    g_clear_pointer(&seat->simulation, simulation_free);
    controllers_finish(seat->controllers, resign, seat);
}

/* The Leases are those of Kubernetes' own components, so that these or `berth controllers` can stand by too. */
static const Office offices[N_SEATS] = {
    {"kube-scheduler", start_scheduler, lead_scheduler, arrive, finish_scheduler},
    {"kube-controller-manager", start_controllers, lead_controllers, hand_over_nodes, finish_controllers},
};

static void vacate(Seat *seat)
{
    series_set(seat->status, 0);
    g_clear_pointer(&seat->simulation, simulation_free);
    g_clear_pointer(&seat->controllers, controllers_free);
    g_clear_pointer(&seat->scheduler, scheduler_free);
    g_clear_pointer(&seat->election, election_free);
    g_clear_pointer(&seat->recorder, recorder_free);
    g_clear_pointer(&seat->client, client_free);
}

static void occupy(void *context)
{
    Seat *seat = context;
    Host *host = seat->seats->host;
    if (seat->seats->is_leaving)
        return;
    vacate(seat);
    Transport *transport =
        transport_to_handler(host->loop, server_handler(host->server), &seat->seats->options.identity);
    seat->client = client_new_over(host->loop, transport, &(ClientOptions){"up", .wants_json = true});
    seat->recorder = recorder_new(seat->client);
    seat->office->start(seat);
}

Seats *seats_new(Host *host, const SeatsOptions *options)
{
    Seats *seats = g_new(Seats, 1);
    *seats = (Seats){host, *options};
    for (size_t i = 0; i < N_SEATS; i++) {
        Seat *seat = &seats->all[i];
        *seat = (Seat){seats, &offices[i], metrics_series(host->metrics, &leader_metric, offices[i].lease),
                       timer_new(host->loop, occupy, seat)};
        occupy(seat);
    }
    return seats;
}

bool seats_lead(const Seats *seats)
{
    for (const Seat *seat = seats->all; seat < seats->all + N_SEATS; seat++) {
        if (!seat->election || !election_is_leading(seat->election))
            return false;
    }
    return true;
}

static void stop_waiting(void *context)
{
    ((Seats *)context)->have_left = true;
}

void seats_free(Seats *seats)
{
    if (!seats)
        return;
    seats->is_leaving = true;
    for (Seat *seat = seats->all; seat < seats->all + N_SEATS; seat++) {
        if (seat->election && election_is_leading(seat->election)) {
            seats->n_leaving++;
            seat->office->finish(seat);
        } else {
            vacate(seat);
        }
    }
    g_autoptr(Timer) limit = timer_new(seats->host->loop, stop_waiting, seats);
    timer_start(limit, seats->n_leaving > 0 ? LEAVING_LIMIT : 0);
    loop_run(seats->host->loop, &seats->have_left);
    for (Seat *seat = seats->all; seat < seats->all + N_SEATS; seat++) {
        vacate(seat);
        timer_free(seat->restart);
    }
    g_free(seats);
}
