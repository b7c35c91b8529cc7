/* What a request does to an object on its way into the store: defaults, admission and validation.
 * Each function takes a decoded document whose namespace is set, changes it in place into what the API server would
 * store, and adds every fault that it finds. None changes the catalog. */
#pragma once
#include "api/catalog.h"
#include "api/replica.h"
#include "base/rng.h"
#include "doc/fault.h"

typedef struct {
    const Catalog *catalog; /* Admission looks here for classes, limit ranges and quotas. */
    Instant now;
    Rng *rng;     /* For uids and generated names. */
    Arena *arena; /* The document's. */
    Faults *faults;
    bool keeps_status; /* A file describes a cluster as it is, so its status and deletion mark stand. */
    bool is_essence;   /* A pod rebuilt from a view, which has no security context to judge. */
    Faults *refusals;  /* For what admission forbids, where that must be told from what is invalid; else NULL. */
    /* For creating a pod that has a name on another thread, which must keep off the table of symbols: the set of every
     * name and namespace in the catalog, by their text. Else NULL. */
    GHashTable *names;
} Request;

/* As symbol_find, for looking something up in the request's catalog. */
Symbol request_symbol(const Request *request, const char *text);

/* The same request, for a plugin of admission: its faults are the refusals, where those are kept apart. */
Request request_for_admission(const Request *request);

/* Serves any built-in kind. Quota is apart: see quota.h. */
bool registry_create(const Request *request, const Resource *resource, Value *object);

/* object is the whole new version. Refuses a change to an immutable field. */
bool registry_update(const Request *request, const Resource *resource, Value *object, const Value *old);

/* Gives object the next generation after old's, if its kind counts them and it asks for something else. */
void registry_count_generation(Arena *arena, const Resource *resource, Value *object, const Value *old);

/* The view of a new object whose manifest differs from that of model, which was created with no fault, only in its
 * identity. Its uid is set here. NULL, with nothing reported, if registry_create might find a fault. */
const Object *registry_create_replica(const Request *request, const Object *model, ReplicaIdentity *identity);

/* Whether creating a pod copies the values of labels into this spec, so that a replica must have its model's. */
bool registry_spec_takes_labels(const Value *spec);

/* prefix and five random characters, as generateName gives, not yet taken in the catalog. */
const char *registry_generate_name(const Request *request, Kind kind, const char *namespace, const char *prefix);

/* A version 4 UUID. */
const char *registry_generate_uid(const Request *request);

/* Gives metadata a uid and a creationTimestamp, where it lacks them. */
void registry_stamp(const Request *request, Value *metadata);

/* The server stores a new node with the not-ready taint, which goes as soon as the node reports. registry_create
 * leaves it out, as a plan's nodes are up; this adds it, for showing a new node as it would be stored. */
void registry_taint_new_node(Arena *arena, Value *node);
