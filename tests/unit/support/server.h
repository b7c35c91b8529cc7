/* A catalog behind the registry and a quota ledger: what an API server does with a request, for the tests of the
 * registry. The functions are inline so that only those tests need that room. */
#pragma once
#include "doc/decode.h"
#include "registry/quota.h"
#include "registry/registry.h"
#include "support/test.h"

typedef struct {
    Arena arena;
    Catalog *catalog;
    QuotaLedger *ledger;
    Rng rng;
    Instant now;
    Value *stored; /* The document of the last request. */
} Server;

static inline Server server_new(void)
{
    Catalog *catalog = catalog_new();
    return (Server){.catalog = catalog, .ledger = quota_ledger_new(catalog)};
}

static inline void server_clear(Server *server)
{
    quota_ledger_free(server->ledger);
    catalog_free(server->catalog);
    arena_clear(&server->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Server, server_clear)

static inline void server_store(Server *server, const Object *object)
{
    AUTO_UNREF const Object *before = catalog_put(server->catalog, object);
    quota_observe(server->ledger, before, object);
}

static inline void server_delete(Server *server, Kind kind, const char *name)
{
    AUTO_UNREF const Object *gone =
        catalog_remove(server->catalog, catalog_find(server->catalog, kind, "default", name));
    quota_observe(server->ledger, gone, NULL);
}

static inline const char *server_admit(Server *server, Value *document, const Value *old)
{
    Arena *arena = &server->arena;
    const Resource *resource = schema_resource_named(value_text_at(document, "kind"));
    Value *metadata = value_get(document, "metadata");
    value_set_text(arena, document, "apiVersion", resource->api_version);
    if (resource->namespaced && !value_get(metadata, "namespace"))
        value_set_text(arena, metadata, "namespace", "default");
    g_auto(Faults) faults = {0};
    assert_true(decode_object(arena, resource->message, document, DECODE_STRICT, &faults));
    server->now += INSTANT_SECOND;
    Request request = {server->catalog, server->now, &server->rng, arena, &faults, .keeps_status = true};
    bool is_sound =
        old ? registry_update(&request, resource, document, old) : registry_create(&request, resource, document);
    assert_int_equal(is_sound, faults.errors.n == 0);
    server->stored = document;
    const char *errors = "";
    SPAN_EACH (error, faults.errors)
        errors = arena_printf(arena, "%s%s%s: %s", errors, *errors ? "\n" : "", error->field, error->message);
    return errors;
}

/* Creates an object, which needs no apiVersion and no namespace, or replaces the one of that name.
 * Returns "" or the errors, one to a line as `field: message`, or a quota's refusal. */
G_GNUC_PRINTF(2, 3)
static inline const char *server_put(Server *server, const char *format, ...)
{
    Arena *arena = &server->arena;
    va_list arguments;
    va_start(arguments, format);
    Value *document = test_value(arena, "%s", arena_vprintf(arena, format, arguments));
    va_end(arguments);
    Kind kind = kind_named(value_text_at(document, "kind"));
    const char *name = value_text_at(document, "metadata.name");
    const Object *old = catalog_find(server->catalog, kind, kind_resource(kind)->namespaced ? "default" : "", name);
    const char *errors = server_admit(server, document, old ? object_document(arena, old) : NULL);
    if (*errors)
        return errors;
    AUTO_UNREF const Object *object = object_new(kind, document);
    const char *refusal = quota_refusal(server->ledger, object, old, arena);
    if (!refusal)
        server_store(server, object);
    return refusal ? refusal : "";
}

#define assert_accepted(server, ...) assert_string_equal(server_put((server), __VA_ARGS__), "")

/* That the last document has the value written in yaml at a dotted path. */
#define assert_stored(server, path, yaml) \
    assert_true(value_equal(value_at((server)->stored, (path)), test_value(&(server)->arena, "%s", (yaml))))
