/* Gives nodes the subnets of their pods. One key serves all nodes, so no subnet is offered to a second node while the
 * outcome for the first is unknown. */
#include "api/node_subnet.h"
#include "control/controller.h"
#include "control/documents.h"

typedef SPAN(Subnet) Subnets;

static bool awaits_subnet(const Control *control, Arena *arena, const Object *node)
{
    bool is_for_all = control->timings.allocate_node_cidrs;
    if (node->deleted || (!is_for_all && labels_find(node->labels, LABEL_SIMULATED)))
        return false;
    const Value *document = object_document(arena, node);
    return !node_has_subnet(document) && (is_for_all || node_asks_for_subnet(document));
}

static int by_first_address(const void *a, const void *b)
{
    Address left = ((const Subnet *)a)->first, right = ((const Subnet *)b)->first;
    return (left > right) - (left < right);
}

static Subnets taken_subnets(const Pass *pass)
{
    const CatalogList *nodes = catalog_all(pass->catalog, KIND_NODE);
    Subnets taken;
    span_reserve(pass->arena, taken, nodes->n);
    CATALOG_EACH (Object, node, nodes) {
        Subnet subnet = node_subnet(object_document(pass->arena, node));
        if (subnet.prefix)
            *span_next(taken) = subnet;
    }
    qsort(taken.items, taken.n, sizeof *taken.items, by_first_address);
    return taken;
}

/* The first multiple of size, from start on, that begins a free run of that size. */
static uint64_t first_free(Subnets taken, uint64_t start, uint64_t size)
{
    SPAN_EACH (subnet, taken) {
        uint64_t end = subnet->first + subnet_size(*subnet);
        if (subnet->first < start + size && end > start)
            start = (end + size - 1) / size * size;
    }
    return start;
}

static void reconcile(Pass *pass, G_GNUC_UNUSED const Object *none)
{
    const Timings *timings = &pass->control->timings;
    Subnet range = timings->cluster_cidr, share = {.prefix = timings->node_cidr_mask_size};
    Subnets taken = taken_subnets(pass);
    Objects nodes = catalog_by_arrival(catalog_all(pass->catalog, KIND_NODE), pass->arena);
    uint64_t next = range.first;
    SPAN_EACH (node, nodes) {
        if (!awaits_subnet(pass->control, pass->arena, *node))
            continue;
        next = first_free(taken, next, subnet_size(share));
        if (next >= range.first + subnet_size(range)) {
            pass_warn(pass, *node, "CIDRNotAvailable", "Every /%d of %s is taken", share.prefix, SUBNET_TEXT(range));
            return;
        }
        share.first = (Address)next;
        next += subnet_size(share);
        Value *spec = document_map(pass->arena, pass_patch(pass, *node), "spec");
        const char *text = arena_strdup(pass->arena, SUBNET_TEXT(share));
        value_set_text(pass->arena, spec, "podCIDR", text);
        value_append(value_ensure(pass->arena, spec, "podCIDRs", VALUE_LIST), value_new_text(pass->arena, text));
    }
}

static void observe(Control *control, const Object *before, const Object *after)
{
    Arena *arena = &control->scratch;
    if (after ? awaits_subnet(control, arena, after) : node_has_subnet(object_document(arena, before)))
        agenda_mark(control->agenda, (Key){KIND_NODE, SYMBOL_EMPTY, SYMBOL_EMPTY, DUTY_SUBNETS});
}

const Controller subnet_allocator = {KIND_NODE, reconcile, observe, WATCH(KIND_NODE), DUTY_SUBNETS, "cidrAllocator"};
