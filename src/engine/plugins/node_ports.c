/* NodePorts keeps a pod off nodes where another pod holds one of its host ports. */
#include "engine/plugin.h"

static void describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Pod *holder = finding->culprit;
    const HostPort *port = pod_spec_port_clash(cycle->spec, holder->spec);
    objection->rule = arena_printf(cycle->arena, "host port %s%s%d/%s is taken", port->ip, *port->ip ? ":" : "",
                                   port->port, port->protocol);
    objection->fact = arena_printf(cycle->arena, "held by %s", cycle_name_pod(cycle, holder));
    objection->culprit = (Culprit){CULPRIT_HOST_PORT, .amount = port->port, .pod = holder};
}

static const Reason taken = {
    .text = "node(s) didn't have free ports for the requested pod ports",
    .preemption_helps = true,
    .describe = describe,
};

static const void *study(Cycle *cycle)
{
    return cycle->spec->host_ports.n ? cycle->spec : NULL;
}

static bool holds(const PodSpec *spec, const HostPort *port)
{
    SPAN_EACH (held, spec->host_ports) {
        if (held->port == port->port && held->protocol == port->protocol && held->ip == port->ip)
            return true;
    }
    return false;
}

/* Upstream keeps a node's ports as a set, so where two pods were bound with the same one, either frees it by leaving.
 */
static bool was_freed(const Site *site, const HostPort *port)
{
    bool freed = false;
    SPAN_EACH (change, site->changes) {
        if (holds(change->resident->pod->spec, port))
            freed = change->sign < 0;
    }
    return freed;
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    SPAN_EACH (resident, site->residents) {
        SPAN_EACH (held, (*resident)->pod->spec->host_ports) {
            if (pod_spec_wants_port(cycle->spec, held) && !was_freed(site, held))
                cycle_object(cycle, (Finding){.reason = &taken, .culprit = (*resident)->pod});
        }
    }
}

static void avoid(Cycle *cycle, Bitset nodes, const HostPort *port, Symbol address)
{
    Tally *holders = tally_of_port(cycle->cluster, port, address);
    if (holders)
        bitset_subtract(nodes, tally_occupied(holders));
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    SPAN_EACH (port, cycle->spec->host_ports) {
        avoid(cycle, nodes, port, *port->ip ? port->ip : ANY_ADDRESS);
        avoid(cycle, nodes, port, SYMBOL_EMPTY);
    }
}

const Plugin node_ports_plugin = {
    .basis = BASIS_HOST,
    .study_filter = study,
    .filter = filter,
    .narrow = narrow,
    .has_one_reason = true,
};
