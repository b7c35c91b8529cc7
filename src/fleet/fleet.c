#include "fleet/fleet.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "api/condition.h"
#include "api/object.h"
#include "api/taint.h"
#include "base/error.h"
#include "client/feed.h"
#include "fleet/forwarder.h"
#include "fleet/keeper.h"
#include "fleet/node_cgroup.h"
#include "fleet/node_folder.h"
#include "net/folder.h"
#include "net/log.h"
#include "net/process.h"

static const Duration patience = 20 * INSTANT_SECOND;

typedef struct {
    Fleet *fleet;
    size_t number;
    const char *name, *folder, *address;
    Process *keeper;
    Timer *restart;
    bool is_ready;
    char *hindrance; /* What its Ready condition last said. */
} Member;

struct Fleet {
    FleetOptions options;
    const char *folder, *gateway, *program;
    int claim;       /* A lock on the folder, against a second `up`. */
    int lifeline[2]; /* The pipe whose end ends the nodes. */
    Wiring *wiring;
    SPAN(Member) members;
    Loop *loop;
    Instant started;
    Following *nodes;
    Timer *impatience;
    Callback *on_settled; /* NULL once it has been called. */
    void *context;
    size_t n_running;
    bool has_failed, is_stopping, has_stopped;
    Arena arena;
};

static const char *nodes_folder(Arena *arena, const char *data_folder)
{
    return arena_printf(arena, "%s/nodes", data_folder);
}

size_t fleet_recall(const char *data_folder)
{
    g_auto(Arena) arena = {0};
    const char *text = NULL;
    folder_read(nodes_folder(&arena, data_folder), "count", &arena, &text, NULL);
    return text ? MIN(g_ascii_strtoull(text, NULL, 10), MOST_REAL_NODES) : 0;
}

/* -1 if an `up` has it, or there is no such folder. */
static int claim(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    close(fd);
    return -1;
}

bool fleet_is_running(const char *data_folder)
{
    g_auto(Arena) arena = {0};
    int fd = claim(nodes_folder(&arena, data_folder));
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == EWOULDBLOCK;
}

static bool clear_remains(const char *data_folder, GError **error)
{
    g_auto(Arena) arena = {0};
    for (size_t number = fleet_recall(data_folder); number > 0; number--) {
        const char *folder = node_folder(&arena, data_folder, number);
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            continue;
        int lock = node_folder_lock(folder, error);
        if (lock < 0)
            return false;
        bool is_gone = node_cgroup_remove(node_cgroup_name(&arena, folder), error);
        close(lock);
        if (!is_gone)
            return false;
    }
    wiring_await_end(nodes_folder(&arena, data_folder));
    return true;
}

bool fleet_await_end(const char *data_folder, GError **error)
{
    g_auto(Arena) arena = {0};
    int fd = claim(nodes_folder(&arena, data_folder));
    if (fd < 0)
        return true;
    bool has_ended = clear_remains(data_folder, error);
    close(fd);
    return has_ended;
}

static bool prepare(Fleet *fleet, GError **error)
{
    const FleetOptions *options = &fleet->options;
    if (!folder_make(fleet->folder, error))
        return false;
    if ((fleet->claim = claim(fleet->folder)) < 0)
        return error_set(error, BERTH_ERROR_IO, "another berth is running in %s", options->data_folder);
    if (!clear_remains(options->data_folder, error))
        return false;
    if (options->n_nodes == 0)
        return true;
    fleet->wiring =
        wiring_new(&(WiringOptions){fleet->folder, options->n_nodes, options->pods, options->services}, error);
    if (fleet->wiring)
        fleet->gateway = arena_strdup(&fleet->arena, ADDRESS_TEXT(wiring_address(fleet->wiring, 0)));
    return fleet->wiring;
}

Fleet *fleet_new(const FleetOptions *options, GError **error)
{
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){*options, .claim = -1, .lifeline = {-1, -1}};
    fleet->folder = nodes_folder(&fleet->arena, options->data_folder);
    if (prepare(fleet, error))
        return fleet;
    fleet_free(fleet);
    return NULL;
}

const char *fleet_gateway(const Fleet *fleet)
{
    return fleet->gateway;
}

bool fleet_has_failed(const Fleet *fleet)
{
    return fleet->has_failed;
}

static void settle(Fleet *fleet)
{
    Callback *on_settled = fleet->on_settled;
    fleet->on_settled = NULL;
    g_clear_pointer(&fleet->nodes, feed_leave);
    timer_stop(fleet->impatience);
    on_settled(fleet->context);
}

static void on_keeper_ended(void *context, int status, G_GNUC_UNUSED const char *output)
{
    Member *member = context;
    Fleet *fleet = member->fleet;
    member->keeper = NULL;
    fleet->has_stopped = --fleet->n_running == 0;
    if (fleet->is_stopping || fleet->has_failed)
        return;
    if (fleet->on_settled) {
        fleet->has_failed = true;
        settle(fleet);
        return;
    }
    g_auto(Arena) arena = {0};
    log_warning("a node has ended, and is started again", "node", member->name, "how",
                process_describe(&arena, status));
    timer_start(member->restart, INSTANT_SECOND);
}

static GStrv keeper_command(const Member *member)
{
    const Fleet *fleet = member->fleet;
    g_autofree char *name = g_strconcat("--hostname-override=", member->name, NULL);
    g_autofree char *address = g_strconcat("--node-ip=", member->address, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, fleet->program, KEEPER_COMMAND, member->folder, fleet->program, "agent", name,
                            address, "--kubeconfig=" NODE_HOME "/kubeconfig", "--root-dir=" NODE_HOME "/agent",
                            "--container-runtime-endpoint=unix://" NODE_HOME "/containerd.sock",
                            "--pod-logs-dir=" NODE_HOME "/logs", "--cni-conf-dir=" NODE_HOME "/cni",
                            "--resolv-conf=" NODE_HOME "/resolv.conf", "--client-ca-file=" NODE_HOME "/ca.crt",
                            "--tls-cert-file=" NODE_HOME "/serving.crt",
                            "--tls-private-key-file=" NODE_HOME "/serving.key", NULL);
    SPAN_EACH (flag, fleet->options.agent_flags)
        g_strv_builder_add(words, *flag);
    return g_strv_builder_end(words);
}

static bool start_keeper(Member *member, GError **error)
{
    Fleet *fleet = member->fleet;
    g_auto(GStrv) command = keeper_command(member);
    Launch launch = {(const char *const *)command, .input = fleet->lifeline[0], .output = STDERR_FILENO,
                     .is_detached = true};
    wiring_enter(fleet->wiring, member->number);
    member->keeper = process_start(fleet->loop, launch, on_keeper_ended, member, error);
    wiring_enter(fleet->wiring, 0);
    fleet->n_running += member->keeper != NULL;
    return member->keeper;
}

static void on_restart(void *context)
{
    Member *member = context;
    g_autoptr(GError) error = NULL;
    if (member->fleet->is_stopping || start_keeper(member, &error))
        return;
    log_error("cannot start a node", "node", member->name, "cause", error->message);
    timer_start(member->restart, 10 * INSTANT_SECOND);
}

static bool forward_registries(Fleet *fleet, size_t number, GError **error)
{
    SPAN_EACH (port, fleet->options.registry_ports) {
        wiring_enter(fleet->wiring, number);
        Forwarder *forwarder = forwarder_new(fleet->loop, *port, error);
        wiring_enter(fleet->wiring, 0);
        if (!forwarder)
            return false;
        arena_defer(&fleet->arena, (GDestroyNotify)forwarder_free, forwarder);
    }
    return true;
}

static bool add_member(Fleet *fleet, const KeyPair *authority, int port, GError **error)
{
    Arena *arena = &fleet->arena;
    Member *member = span_next(fleet->members);
    size_t number = fleet->members.n;
    *member = (Member){fleet,
                       number,
                       node_name(arena, number),
                       node_folder(arena, fleet->options.data_folder, number),
                       arena_strdup(arena, ADDRESS_TEXT(wiring_address(fleet->wiring, number))),
                       .restart = timer_new(fleet->loop, on_restart, member)};
    NodeIdentity identity = {member->name, member->address, arena_printf(arena, "https://%s:%d", fleet->gateway, port),
                             authority};
    return node_folder_furnish(member->folder, &identity, error) && forward_registries(fleet, number, error) &&
           start_keeper(member, error);
}

/* What an earlier run has left in the status does not count. */
static bool takes_pods(const Value *node, Instant since)
{
    const Value *ready = condition_of(node, "Ready"), *taints = value_at(node, "spec.taints");
    return condition_is_true(ready) &&
           value_instant(value_get(ready, "lastHeartbeatTime")) >= since - since % INSTANT_SECOND &&
           !value_find(taints, "key", TAINT_NOT_READY) && !value_find(taints, "key", TAINT_UNREACHABLE);
}

static void on_node(void *context, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    Fleet *fleet = context;
    bool are_ready = true;
    SPAN_EACH (member, fleet->members) {
        if (value_text_is(value_at(node, "metadata.name"), member->name)) {
            member->is_ready = takes_pods(node, fleet->started);
            g_free(member->hindrance);
            member->hindrance = g_strdup(value_text_at(condition_of(node, "Ready"), "message"));
        }
        are_ready &= member->is_ready;
    }
    if (are_ready)
        settle(fleet);
}

static void on_impatience(void *context)
{
    Fleet *fleet = context;
    SPAN_EACH (member, fleet->members) {
        if (!member->is_ready)
            log_warning("still waiting for a node", "node", member->name, "status", member->hindrance, "logs",
                        member->folder);
    }
    timer_start(fleet->impatience, patience);
}

static void delete_surplus(Fleet *fleet, Client *client)
{
    for (size_t number = fleet_recall(fleet->options.data_folder); number > fleet->options.n_nodes; number--)
        client_call(client, &(Call){"DELETE", kind_resource(KIND_NODE), .name = node_name(&fleet->arena, number)}, NULL,
                    NULL);
}

bool fleet_start(Fleet *fleet, Client *client, const KeyPair *authority, int port, Callback *on_settled, void *context,
                 GError **error)
{
    size_t n_nodes = fleet->options.n_nodes;
    fleet->loop = client_loop(client);
    fleet->started = loop_now();
    fleet->on_settled = on_settled;
    fleet->context = context;
    fleet->impatience = timer_new(fleet->loop, on_impatience, fleet);
    timer_start(fleet->impatience, patience);
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    delete_surplus(fleet, client);
    if (!program || !folder_write(fleet->folder, "count", arena_printf(&fleet->arena, "%zu\n", n_nodes), error))
        return false;
    fleet->program = arena_strdup(&fleet->arena, program);
    if (pipe2(fleet->lifeline, O_CLOEXEC) != 0)
        return error_set(error, BERTH_ERROR_IO, "cannot make a pipe: %s", g_strerror(errno));
    span_reserve(&fleet->arena, fleet->members, n_nodes);
    while (fleet->members.n < n_nodes) {
        if (!add_member(fleet, authority, port, error))
            return false;
    }
    if (n_nodes == 0)
        settle(fleet);
    else
        fleet->nodes =
            feed_follow(client, kind_resource(KIND_NODE), NULL, (Follower){on_node, on_node, .context = fleet});
    return true;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

void fleet_free(Fleet *fleet)
{
    if (!fleet)
        return;
    fleet->is_stopping = true;
    fleet->has_stopped = false;
    feed_leave(fleet->nodes);
    timer_free(fleet->impatience);
    close_if_open(fleet->lifeline[1]);
    if (fleet->n_running > 0)
        loop_run(fleet->loop, &fleet->has_stopped);
    SPAN_EACH (member, fleet->members) {
        timer_free(member->restart);
        g_free(member->hindrance);
        node_cgroup_remove(node_cgroup_name(&fleet->arena, member->folder), NULL); /* In case its keeper was killed. */
    }
    arena_clear(&fleet->arena);
    wiring_free(fleet->wiring);
    close_if_open(fleet->lifeline[0]);
    close_if_open(fleet->claim);
    g_free(fleet);
}
