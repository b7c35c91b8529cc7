/* The cluster's Services and their endpoints, as the rules and the DNS need them. It does no I/O.
 * All that a rule is made of is held as a number, so no text of a user's can reach one. */
#pragma once
#include "base/ipv4.h"
#include "base/span.h"
#include "doc/value.h"

typedef struct {
    const char *name;
    uint8_t protocol; /* IPPROTO_TCP or the like. */
    uint16_t number, node_port;
} NamedPort;
typedef SPAN(NamedPort) NamedPorts;

typedef struct {
    Address address;
    const char *hostname; /* NULL for none. */
    bool is_ready;
    bool is_draining; /* Its pod is being deleted, and still passes its readiness probe. */
    bool is_local, has_node;
} Member;

typedef struct {
    const char *key;
    NamedPorts ports;
    SPAN(Member) members;
    Arena arena;
} MemberSlice;

typedef SPAN(Address) AddressList;

typedef struct {
    Address cluster_ip;
    bool is_headless;
    const char *external_name; /* NULL for none. */
    NamedPorts ports;
    AddressList external_ips, balancer_ips;
    bool limits_sources;
    SPAN(Subnet) sources; /* Who may use balancer_ips. */
    int32_t affinity_seconds;
    bool is_internally_local, is_externally_local;
    bool has_other_proxy;
    Arena arena;
} ServiceFacts;

typedef struct {
    char *key;           /* NAME.NAMESPACE */
    ServiceFacts *facts; /* NULL while only its slices are known. */
    SPAN(MemberSlice *) slices;
} Offering;

typedef struct Directory Directory;

/* Borrows node_name. */
Directory *directory_new(const char *node_name);
void directory_free(Directory *directory);

void directory_put_service(Directory *directory, const Value *service);
void directory_drop_service(Directory *directory, const Value *service);
void directory_put_slice(Directory *directory, const Value *document);
void directory_drop_slice(Directory *directory, const Value *document);

/* Both give only those that have a Service, and are valid until the directory changes. The list is in order of key. */
typedef SPAN(const Offering *) Offerings;
Offerings directory_list(const Directory *directory, Arena *arena);
const Offering *directory_find(const Directory *directory, const char *key);

/* What a Service asks for that berth does not do, or NULL. */
const char *service_unmodelled(const Value *service);

/* "tcp", "udp" or "sctp". */
const char *protocol_word(uint8_t protocol);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Directory, directory_free)
