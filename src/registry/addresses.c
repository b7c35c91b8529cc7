#include "registry/addresses.h"

#include "base/error.h"

enum { FIRST_NODE_PORT = 30000, NODE_PORTS = 2768, SHORTEST_PREFIX = 8, LONGEST_PREFIX = 30 };

typedef struct {
    uint32_t first, size;
    uint32_t reserved; /* The lowest are given last, so that manifests can name them without fear. */
    GHashTable *holds; /* From a number to the count of its holders. */
} Pool;

struct AddressBook {
    char *range;
    Pool addresses, ports;
};

typedef SPAN(uint32_t) Numbers;

bool service_range_parse(const char *text, Subnet *range, GError **error)
{
    return (subnet_parse(text, range) && range->prefix >= SHORTEST_PREFIX && range->prefix <= LONGEST_PREFIX) ||
           error_set(error, BERTH_ERROR_USAGE,
                     "the range of cluster IPs must be an IPv4 CIDR from /%d to /%d, such as 10.96.0.0/12, not \"%s\"",
                     SHORTEST_PREFIX, LONGEST_PREFIX, text);
}

static const char *format_address(Arena *arena, Address address)
{
    return arena_strdup(arena, ADDRESS_TEXT(address));
}

AddressBook *address_book_new(const char *range, GError **error)
{
    Subnet subnet;
    if (!service_range_parse(range, &subnet, error))
        return NULL;
    uint32_t size = (uint32_t)subnet_size(subnet);
    AddressBook *book = g_new0(AddressBook, 1);
    book->range = g_strdup(range);
    book->addresses =
        (Pool){service_range_first(subnet), size - 2, CLAMP(size / 16, 1, 256), g_hash_table_new(NULL, NULL)};
    book->ports = (Pool){FIRST_NODE_PORT, NODE_PORTS, NODE_PORTS / 32, g_hash_table_new(NULL, NULL)};
    return book;
}

void address_book_free(AddressBook *book)
{
    if (!book)
        return;
    g_hash_table_unref(book->addresses.holds);
    g_hash_table_unref(book->ports.holds);
    g_free(book->range);
    g_free(book);
}

const char *address_book_first(const AddressBook *book, Arena *arena)
{
    return format_address(arena, book->addresses.first);
}

static int pool_holders(const Pool *pool, uint32_t number)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(pool->holds, GUINT_TO_POINTER(number)));
}

static void pool_count(Pool *pool, uint32_t number, int change)
{
    int holders = pool_holders(pool, number) + change;
    if (holders > 0)
        g_hash_table_insert(pool->holds, GUINT_TO_POINTER(number), GINT_TO_POINTER(holders));
    else
        g_hash_table_remove(pool->holds, GUINT_TO_POINTER(number));
}

static bool numbers_contain(Numbers numbers, uint32_t wanted)
{
    SPAN_EACH (number, numbers) {
        if (*number == wanted)
            return true;
    }
    return false;
}

/* 0 when the pool is spent. */
static uint32_t pool_pick(const Pool *pool, Rng *rng, Numbers avoided)
{
    uint32_t open = pool->size - pool->reserved, start = (uint32_t)rng_below(rng, open);
    for (uint32_t i = 0; i < pool->size; i++) {
        uint32_t number = pool->first + (i < open ? pool->reserved + (start + i) % open : pool->size - 1 - i);
        if (!pool_holders(pool, number) && !numbers_contain(avoided, number))
            return number;
    }
    return 0;
}

static Numbers node_ports_of(Arena *arena, const Value *spec)
{
    Numbers numbers = {0};
    VALUE_EACH (port, value_get(spec, "ports")) {
        if (value_get(port, "nodePort"))
            span_append(arena, numbers, (uint32_t)value_int(value_get(port, "nodePort"), 0));
    }
    if (value_get(spec, "healthCheckNodePort"))
        span_append(arena, numbers, (uint32_t)value_int(value_get(spec, "healthCheckNodePort"), 0));
    return numbers;
}

static void count_holdings(AddressBook *book, const Value *service, int change)
{
    g_auto(Arena) arena = {0};
    Address address = address_parse(value_text_at(service, "spec.clusterIP"));
    if (address)
        pool_count(&book->addresses, address, change);
    Numbers ports = node_ports_of(&arena, value_get(service, "spec"));
    SPAN_EACH (port, ports)
        pool_count(&book->ports, *port, change);
}

void address_book_hold(AddressBook *book, const Value *service)
{
    count_holdings(book, service, 1);
}

void address_book_release(AddressBook *book, const Value *service)
{
    count_holdings(book, service, -1);
}

static bool has_type(const Value *spec, const char *type)
{
    return value_text_is(value_get(spec, "type"), type);
}

static bool needs_address(const Value *spec)
{
    return !has_type(spec, "ExternalName");
}

static bool is_balanced(const Value *spec)
{
    return has_type(spec, "LoadBalancer");
}

static bool has_node_ports(const Value *spec)
{
    return has_type(spec, "NodePort") || is_balanced(spec);
}

static bool needs_node_ports(const Value *spec)
{
    return has_node_ports(spec) && value_bool(value_get(spec, "allocateLoadBalancerNodePorts"), true);
}

static bool is_reached_from_outside(const Value *spec)
{
    return has_node_ports(spec) || (needs_address(spec) && value_get(spec, "externalIPs"));
}

static bool needs_health_port(const Value *spec)
{
    return is_balanced(spec) && value_text_is(value_get(spec, "externalTrafficPolicy"), "Local");
}

static void inherit_node_ports(Arena *arena, const Value *spec, const Value *old)
{
    Numbers had = node_ports_of(arena, old), asked = node_ports_of(arena, spec);
    VALUE_EACH (port, value_get(spec, "ports")) {
        const Value *given = value_get(port, "nodePort");
        const Value *before =
            value_get(value_find(value_get(old, "ports"), "name", value_text_at(port, "name")), "nodePort");
        if (!has_node_ports(spec) && numbers_contain(had, (uint32_t)value_int(given, 0)))
            value_remove(port, "nodePort");
        else if (needs_node_ports(spec) && !given && before && !numbers_contain(asked, (uint32_t)value_int(before, 0)))
            value_set(port, "nodePort", value_alias(arena, before));
    }
}

void addresses_inherit(Arena *arena, Value *service, const Value *old)
{
    static const struct {
        const char *key;
        bool (*belongs)(const Value *spec);
        bool is_kept;
    } members[] = {
        {"clusterIP", needs_address, true},
        {"clusterIPs", needs_address, true},
        {"ipFamilies", needs_address},
        {"ipFamilyPolicy", needs_address, true},
        {"healthCheckNodePort", needs_health_port, true},
        {"externalTrafficPolicy", is_reached_from_outside},
        {"allocateLoadBalancerNodePorts", is_balanced},
        {"loadBalancerClass", is_balanced},
    };
    Value *spec = value_ensure(arena, service, "spec", VALUE_MAP);
    const Value *old_spec = value_get(old, "spec");
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        const Value *given = value_get(spec, members[i].key), *before = value_get(old_spec, members[i].key);
        if (!members[i].belongs(spec) && value_equal(given, before))
            value_remove(spec, members[i].key);
        else if (members[i].belongs(spec) && members[i].is_kept && before && !given)
            value_set(spec, members[i].key, value_copy(arena, before));
    }
    /* A client that knows only clusterIP changes the list too. */
    if (!value_equal(value_get(spec, "clusterIP"), value_get(old_spec, "clusterIP")) &&
        value_equal(value_get(spec, "clusterIPs"), value_get(old_spec, "clusterIPs")))
        value_remove(spec, "clusterIPs");
    inherit_node_ports(arena, spec, old_spec);
}

static void check_families(const Request *request, const Field *spec)
{
    if (value_text_is(value_get(spec->value, "ipFamilyPolicy"), "RequireDualStack"))
        fault_error(request->faults, FIELD(spec, "ipFamilyPolicy"),
                    "this cluster is not configured for dual-stack services");
    const Field *families = FIELD(spec, "ipFamilies");
    FIELD_EACH (family, families) {
        if (!value_text_is(family.value, "IPv4"))
            fault_error(request->faults, &family, "not configured on this cluster");
    }
}

static void check_address(const Request *request, const AddressBook *book, const Field *spec, const char *text)
{
    const Pool *pool = &book->addresses;
    Address address = address_parse(text);
    if (!address || address - pool->first >= pool->size)
        fault_error(
            request->faults, FIELD(spec, "clusterIPs"),
            "failed to allocate IP %s: the provided IP (%s) is not in the valid range. The range of valid IPs is %s",
            text, text, book->range);
    else if (pool_holders(pool, address))
        fault_error(request->faults, FIELD(spec, "clusterIPs"),
                    "failed to allocate IP %s: provided IP is already allocated", text);
}

static void assign_address(const Request *request, const AddressBook *book, const Field *at, const Value *old)
{
    Value *spec = (Value *)at->value;
    const Value *given = value_get(spec, "clusterIP");
    if (!needs_address(spec) || value_text_is(given, "None") ||
        (given && value_equal(given, value_get(old, "clusterIP"))))
        return;
    check_families(request, at);
    if (given) {
        check_address(request, book, at, value_text(given));
        return;
    }
    uint32_t own = book->addresses.first, address = pool_pick(&book->addresses, request->rng, (Numbers){&own, 1});
    if (!address) {
        fault_error(request->faults, FIELD(at, "clusterIPs"), "failed to allocate a serviceIP: range is full");
        return;
    }
    given = value_set_text(request->arena, spec, "clusterIP", format_address(request->arena, address));
    value_append(value_set(spec, "clusterIPs", value_new(request->arena, VALUE_LIST)),
                 value_alias(request->arena, given));
}

typedef struct {
    const Request *request;
    const Pool *pool;
    Numbers had, asked;
} PortAssigner;

static void assign_port(PortAssigner *assigner, const Field *field, bool is_needed)
{
    const Request *request = assigner->request;
    const Pool *pool = assigner->pool;
    uint32_t port = (uint32_t)value_int(field->value, 0);
    if (!port && is_needed) {
        port = pool_pick(pool, request->rng, assigner->asked);
        if (!port)
            fault_error(request->faults, field, "failed to allocate a nodePort: range is full");
        span_append(request->arena, assigner->asked, port);
        value_set_int(request->arena, (Value *)field->parent->value, field->key, port);
    } else if (!port || numbers_contain(assigner->had, port)) {
        return;
    } else if (port - pool->first >= pool->size) {
        fault_error(request->faults, field,
                    "provided port is not in the valid range. The range of valid ports is %u-%u", pool->first,
                    pool->first + pool->size - 1);
    } else if (pool_holders(pool, port)) {
        fault_error(request->faults, field, "provided port is already allocated");
    }
}

/* One port number over two protocols shares its node port. */
static void share_node_port(Arena *arena, const Value *ports, Value *port)
{
    VALUE_EACH (other, ports) {
        const Value *node_port = value_get(other, "nodePort");
        if (node_port && !value_get(port, "nodePort") && value_equal(value_get(other, "port"), value_get(port, "port")))
            value_set(port, "nodePort", value_alias(arena, node_port));
    }
}

void addresses_assign(const Request *request, const AddressBook *book, Value *service, const Value *old)
{
    Arena *arena = request->arena;
    const Field *spec = FIELD(&(Field){.value = service}, "spec"), *ports = FIELD(spec, "ports");
    const Value *old_spec = value_get(old, "spec");
    assign_address(request, book, spec, old_spec);
    PortAssigner assigner = {request, &book->ports, node_ports_of(arena, old_spec), node_ports_of(arena, spec->value)};
    size_t errors = request->faults->errors.n;
    FIELD_EACH (port, ports) {
        if (request->faults->errors.n > errors)
            return;
        if (needs_node_ports(spec->value))
            share_node_port(arena, ports->value, (Value *)port.value);
        assign_port(&assigner, FIELD(&port, "nodePort"), needs_node_ports(spec->value));
    }
    assign_port(&assigner, FIELD(spec, "healthCheckNodePort"), needs_health_port(spec->value));
    if (!is_balanced(spec->value))
        value_remove(value_get(value_get(service, "status"), "loadBalancer"), "ingress");
}
