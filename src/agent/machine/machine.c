#include "agent/machine/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/machine/checkup.h"
#include "agent/machine/evictor.h"
#include "agent/machine/hardware.h"
#include "agent/machine/registration.h"
#include "api/storage.h"
#include "base/error.h"
#include "client/feed.h"
#include "net/log.h"

#define USUAL_CNI_CONF_DIR "/etc/cni/net.d"

/* Of heartbeats: how long the runtime may be away, or the network take to start, before a Ready node says so. */
enum { PATIENCE = 3 };

static const Duration key_period = 60 * INSTANT_SECOND;

struct Machine {
    Client *client;
    Loop *loop;
    MachineOptions options;
    Arena arena;
    int lock;
    Description description; /* Less what changes. */
    PortKeys usual_keys;     /* Where no file is named. */
    Duration started;

    GrpcChannel *channel;
    Checkup *checkup;
    Setup *setup;
    Cri *cri;
    Agency *agency;
    Agent *agent;
    Evictor *evictor;
    NodePort *port;
    Timer *key_timer;
    Network *network;
    Registration *registration;
    Following *pods;

    const Node *node; /* The last that there was. Pods go on by it while the Node is deleted. */
    bool has_pods, has_network, is_running;
};

/* What happens while it runs. */

static bool awaits_network(const Machine *machine)
{
    return !machine->has_network && loop_uptime() - machine->started < PATIENCE * machine->options.heartbeat;
}

/* The node's own network comes first, since the runtime's complaint about it would say less. */
static const char *find_fault(const Machine *machine)
{
    const char *fault = network_fault(machine->network) ?: checkup_fault(machine->checkup);
    if (fault || machine->has_network)
        return fault;
    return "the node's network is starting";
}

static Description describe(void *context, Arena *arena)
{
    const Machine *machine = context;
    Description description = machine->description;
    Value *info = value_copy(arena, description.info);
    value_set_text(arena, info, "containerRuntimeVersion", checkup_facts(machine->checkup)->version);
    description.info = info;
    description.images = checkup_images(machine->checkup);
    description.pressures = evictor_conditions(machine->evictor);
    description.fault = find_fault(machine);
    description.is_starting = awaits_network(machine);
    return description;
}

/* Pods wait for their Services and names, but not for ever: those that run already need looking after. */
static void run_pods(Machine *machine)
{
    if (machine->is_running || !machine->node || !machine->has_pods || awaits_network(machine))
        return;
    machine->is_running = true;
    agent_set_node(machine->agent, machine->node, machine->description.address);
    cri_begin_sweeping(machine->cri);
    evictor_begin(machine->evictor);
    machine->options.on_synced(machine->options.context);
}

static void refresh(void *context)
{
    Machine *machine = context;
    if (machine->registration)
        registration_refresh(machine->registration);
    run_pods(machine);
}

static void on_node(void *context, const Node *node)
{
    Machine *machine = context;
    object_ref(&node->meta);
    object_unref((const Object *)machine->node);
    machine->node = node;
    if (machine->is_running)
        agent_set_node(machine->agent, node, machine->description.address);
    run_pods(machine);
}

static void on_network(void *context)
{
    Machine *machine = context;
    const char *note = "This node may not list the cluster's Nodes, Services and EndpointSlices, so it serves no "
                       "Services, cluster names or routes. Allow it to, or leave those to others with "
                       "--service-proxy=false --dns-server=false --cni-conf-dir=";
    if (network_is_forbidden(machine->network)) {
        log_warning("going on without the node's network", "cause", note);
        node_tell(machine->options.recorder, machine->options.name, NULL, true, "NetworkForbidden", note);
    }
    machine->has_network = true;
    refresh(machine);
}

static void on_pod(void *context, G_GNUC_UNUSED const Resource *resource, const Value *pod)
{
    agent_put_pod(((Machine *)context)->agent, pod);
}

static void on_pod_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *pod)
{
    agency_drop_pod(((Machine *)context)->agency, value_text_at(pod, "metadata.uid"));
}

static void on_pods_listed(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Machine *machine = context;
    machine->has_pods = true;
    run_pods(machine);
}

void machine_reload_keys(Machine *machine)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    PortKeys keys = machine->usual_keys;
    timer_start(machine->key_timer, key_period);
    if (!port_keys_read(&arena, &machine->options.keys, &keys, &error) ||
        !listener_rekey(node_port_listener(machine->port), &keys.serving, keys.client_authority, &error))
        log_warning("keeping the port's earlier certificates", "error", error->message);
}

static void on_key_timer(void *machine)
{
    machine_reload_keys(machine);
}

/* The start, step by step. */

static bool take_folder(Machine *machine, GError **error)
{
    const char *folder = machine->options.setup.root_dir;
    if (geteuid() != 0)
        return error_set(error, BERTH_ERROR_USAGE,
                         "a real node needs root; --simulated-nodes NUMBER runs nodes that need none");
    if (g_mkdir_with_parents(folder, 0750) != 0 ||
        (machine->lock =
             open(arena_printf(&machine->arena, "%s/agent.lock", folder), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_set(error, BERTH_ERROR_IO, "cannot use %s: %s", folder, g_strerror(errno));
    return flock(machine->lock, LOCK_EX | LOCK_NB) == 0 ||
           error_set(error, BERTH_ERROR_IO, "another agent uses %s; give each its own --root-dir", folder);
}

static bool reach_runtime(Machine *machine, GError **error)
{
    const MachineOptions *options = &machine->options;
    Destination socket;
    bool needs_tls;
    if (!destination_parse(&machine->arena, options->runtime_endpoint, &socket, &needs_tls, NULL) || socket.port)
        return error_set(error, BERTH_ERROR_USAGE, "--container-runtime-endpoint takes unix:///PATH, not \"%s\"",
                         options->runtime_endpoint);
    if (access(socket.host, F_OK) != 0) {
        g_autofree char *program = g_find_program_in_path("containerd");
        return error_set(error, BERTH_ERROR_IO,
                         "there is no container runtime at %s: %s, or name its socket with "
                         "--container-runtime-endpoint; --simulated-nodes NUMBER runs nodes that need none",
                         socket.host, program ? "start containerd" : "install the package containerd");
    }
    machine->channel = grpc_channel_new(machine->loop, &socket, (Headers){0});
    CheckupOptions asking = {options->heartbeat / 2, PATIENCE * options->heartbeat, refresh, machine};
    machine->checkup = checkup_new(machine->loop, machine->channel, &asking, error);
    if (!machine->checkup)
        g_prefix_error(error, "cannot use the container runtime at %s: ", socket.host);
    return machine->checkup;
}

static bool find_address(Machine *machine, GError **error)
{
    const char *given = machine->options.address;
    if (given && !hardware_has_address(given))
        return error_set(error, BERTH_ERROR_USAGE, "--node-ip %s is not an address of this machine", given);
    machine->description.address =
        given ?: hardware_own_address(&machine->arena, access_server(client_access(machine->client)));
    return machine->description.address ||
           error_set(error, BERTH_ERROR_USAGE,
                     "no route leads to the API server, so name the node's address with --node-ip");
}

static bool take_stock(Machine *machine, GError **error)
{
    const MachineOptions *options = &machine->options;
    Arena *arena = &machine->arena;
    Value *capacity = hardware_capacity(arena, options->setup.root_dir), *annotations = value_new(arena, VALUE_MAP);
    VALUE_EACH (amount, value_at(options->node, "status.capacity"))
        value_set(capacity, amount->key, value_alias(arena, amount));
    value_set_text(arena, annotations, ANNOTATION_VOLUMES_DIR,
                   arena_printf(arena, "%s/volumes", options->setup.root_dir));
    Description *description = &machine->description;
    description->name = options->name;
    description->labels = value_at(options->node, "metadata.labels");
    description->taints = value_at(options->node, "spec.taints");
    description->annotations = annotations;
    description->info = hardware_info(arena);
    description->capacity = capacity;
    description->allocatable = description_allocatable(arena, capacity, options->reserved, &options->pressure, error);
    return description->allocatable;
}

static bool start_agent(Machine *machine, GError **error)
{
    MachineOptions *options = &machine->options;
    const Description *description = &machine->description;
    options->setup.node_name = options->name;
    options->setup.node_ip = description->address;
    options->setup.reserved_memory = quantity_units(quantity_of(value_get(options->reserved, "memory")));
    options->setup.has_systemd_cgroups = options->cgroup_driver == CGROUPS_AS_RUNTIME
                                             ? checkup_facts(machine->checkup)->has_systemd_cgroups
                                             : options->cgroup_driver == CGROUPS_BY_SYSTEMD;
    machine->setup = setup_new(machine->client, &options->setup, error);
    if (!machine->setup)
        return false;
    setup_set_resources(machine->setup, description->capacity, description->allocatable);
    machine->cri = cri_new(machine->loop, machine->channel, machine->setup, options->name, description->address);
    machine->agency = agency_new(machine->client, options->recorder, options->backoff);
    machine->agent = agent_new(machine->agency, options->name, cri_runtime(machine->cri));
    return true;
}

static bool open_port(Machine *machine, GError **error)
{
    const MachineOptions *options = &machine->options;
    g_auto(Arena) arena = {0};
    machine->usual_keys.client_authority = access_authority(client_access(machine->client));
    if (!options->keys.certificate && !port_keys_make(&machine->arena, options->name, machine->description.address,
                                                      &machine->usual_keys.serving, error))
        return false;
    const char *own = machine->usual_keys.serving.certificate;
    value_set(machine->description.annotations, ANNOTATION_SERVING_CERTIFICATE,
              own ? value_new_text(&machine->arena, own) : value_new(&machine->arena, VALUE_NULL));
    PortKeys keys = machine->usual_keys;
    if (!port_keys_read(&arena, &options->keys, &keys, error))
        return false;
    NodePortOptions port = options->port;
    port.agent = machine->agent;
    port.cri = machine->cri;
    port.runtime = machine->channel;
    port.serving = keys.serving;
    port.client_authority = keys.client_authority;
    machine->port = node_port_new(machine->loop, &port, error);
    if (!machine->port)
        return false;
    machine->description.port = listener_port(node_port_listener(machine->port));
    machine->key_timer = timer_new(machine->loop, on_key_timer, machine);
    if (options->keys.certificate || options->keys.client_authority)
        timer_start(machine->key_timer, key_period);
    return true;
}

static void on_subnet(void *machine, Subnet subnet)
{
    cri_set_pod_subnet(((Machine *)machine)->cri, subnet);
}

static bool start_network(Machine *machine, GError **error)
{
    NetworkOptions network = machine->options.network;
    network.node_name = machine->options.name;
    network.node_ip = machine->description.address;
    network.root_dir = machine->options.setup.root_dir;
    network.on_synced = on_network;
    network.context = machine;
    const char *read_by_runtime = checkup_facts(machine->checkup)->cni_conf_dir;
    if (machine->options.finds_cni_conf_dir)
        network.cni_conf_dir = read_by_runtime ?: USUAL_CNI_CONF_DIR;
    if (g_strcmp0(network.cni_conf_dir, read_by_runtime) == 0)
        network.on_subnet = on_subnet;
    return (machine->network = network_new(machine->client, &network, error));
}

static void watch_levels(Machine *machine)
{
    const MachineOptions *options = &machine->options;
    const SetupOptions *setup = &options->setup;
    machine->evictor = evictor_new(&(EvictorOptions){
        {machine->loop, machine->channel, options->name, setup->root_dir, setup->pod_logs_dir},
        machine->agent,
        machine->checkup,
        options->recorder,
        arena_printf(&machine->arena, "/%s/kubepods%s", setup->cgroup_root ?: "",
                     setup->has_systemd_cgroups ? ".slice" : ""),
        options->pressure,
        options->images,
        options->housekeeping,
        refresh,
        machine,
    });
}

static void follow_cluster(Machine *machine)
{
    const MachineOptions *options = &machine->options;
    RegistrationOptions registering = {options->name, options->recorder, options->heartbeat,
                                       describe,      on_node,           machine};
    machine->registration = registration_new(machine->client, &registering);
    machine->pods = feed_follow(machine->client, kind_resource(KIND_POD),
                                arena_printf(&machine->arena, "spec.nodeName=%s", options->name),
                                (Follower){on_pod, on_pod_gone, on_pods_listed, machine});
}

/* Each container, probe, watch and stream takes a descriptor. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* When memory runs out before a pod is evicted, the kernel should kill a pod and not the one that restarts it. */
static void ask_to_be_spared(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, "-999", strlen("-999")) < 0)
        log_debug("cannot lower the agent's OOM score", "error", g_strerror(errno));
    if (fd >= 0)
        close(fd);
}

Machine *machine_new(Client *client, const MachineOptions *options, GError **error)
{
    Machine *machine = g_new(Machine, 1);
    *machine = (Machine){client, client_loop(client), *options, .lock = -1, .started = loop_uptime()};
    raise_file_limit();
    ask_to_be_spared();
    if (!take_folder(machine, error) || !reach_runtime(machine, error) || !find_address(machine, error) ||
        !take_stock(machine, error) || !start_agent(machine, error) || !open_port(machine, error) ||
        !start_network(machine, error)) {
        machine_free(machine);
        return NULL;
    }
    watch_levels(machine);
    follow_cluster(machine);
    return machine;
}

void machine_free(Machine *machine)
{
    if (!machine)
        return;
    feed_leave(machine->pods);
    registration_free(machine->registration);
    network_free(machine->network);
    timer_free(machine->key_timer);
    node_port_free(machine->port);
    evictor_free(machine->evictor);
    g_clear_pointer(&machine->agent, agent_free);
    g_clear_pointer(&machine->agency, agency_free);
    cri_free(machine->cri);
    setup_free(machine->setup);
    checkup_free(machine->checkup);
    grpc_channel_free(machine->channel);
    object_unref((const Object *)machine->node);
    if (machine->lock >= 0)
        close(machine->lock);
    arena_clear(&machine->arena);
    g_free(machine);
}
