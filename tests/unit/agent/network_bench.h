/* A directory made from YAML, as the node "here" sees it. All is in the namespace ns. */
#pragma once
#include "agent/network/directory.h"
#include "support/test.h"

static struct {
    Directory *directory;
    Arena arena;
} bench;

static inline int set_up(G_GNUC_UNUSED void **state)
{
    bench.directory = directory_new("here");
    return 0;
}

static inline int tear_down(G_GNUC_UNUSED void **state)
{
    directory_free(bench.directory);
    arena_clear(&bench.arena);
    return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline void put_service(const char *name, const char *spec, const char *status)
{
    directory_put_service(bench.directory,
                          test_value(&bench.arena, "{metadata: {name: %s, namespace: ns}, spec: {%s}, status: {%s}}",
                                     name, spec, status));
}

static inline void put_slice(const char *name, const char *service, const char *ports, const char *endpoints)
{
    directory_put_slice(bench.directory,
                        test_value(&bench.arena,
                                   "{metadata: {name: %s, namespace: ns, labels: {kubernetes.io/service-name: %s}},"
                                   " addressType: IPv4, ports: [%s], endpoints: [%s]}",
                                   name, service, ports, endpoints));
}

static inline const Value *named(const char *name)
{
    return test_value(&bench.arena, "{metadata: {name: %s, namespace: ns}}", name);
}
