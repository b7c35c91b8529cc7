/* Every resource and field of the Kubernetes API, compiled from data/api-schema.txt at build time.
 * That file's header explains each type and flag. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KUBERNETES_VERSION "1.34.3"

typedef enum {
    TYPE_MESSAGE,
    TYPE_STRING,
    TYPE_BOOL,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_DOUBLE,
    TYPE_BYTES,
    TYPE_QUANTITY,
    TYPE_INT_OR_STRING,
    TYPE_TIME,
    TYPE_MICRO_TIME,
    TYPE_STRING_LIST,
    /* The rest hold any JSON, and differ only in protobuf. */
    TYPE_ANY,
    TYPE_RAW_EXTENSION,
    TYPE_FIELDS_V1,
    TYPE_JSON,
    TYPE_SCHEMA_OR_ARRAY,
    TYPE_SCHEMA_OR_BOOL,
    TYPE_SCHEMA_OR_STRING_ARRAY,
} FieldType;

typedef enum { HOLDS_ONE, HOLDS_LIST, HOLDS_MAP } Holds;

typedef enum {
    FLAG_INLINE = 1 << 0,
    FLAG_POINTER = 1 << 1,
    FLAG_OMIT_EMPTY = 1 << 2,
    FLAG_OMIT_ZERO = 1 << 3,
    FLAG_NON_NULL = 1 << 4,
    FLAG_SET_TYPE = 1 << 5,
    FLAG_REQUIRED = 1 << 6,
    FLAG_PATCH_MERGE = 1 << 7,
    FLAG_PATCH_RETAIN_KEYS = 1 << 8,
    FLAG_PATCH_REPLACE = 1 << 9,
    FLAG_LIST_SET = 1 << 10,
    FLAG_LIST_MAP = 1 << 11,
    FLAG_MAP_ATOMIC = 1 << 12,
    FLAG_MAP_GRANULAR = 1 << 13,
} FieldFlag;

typedef struct Message Message;

/* Here and below, a list of words ends in NULL, and is NULL itself when there are none. */
typedef struct {
    const char *name;
    const Message *message; /* For TYPE_MESSAGE. */
    const char *merge_key;  /* Of a strategic merge patch, or NULL. */
    const char *const *list_keys;
    const char *const *enum_values;
    const char *default_text; /* As OpenAPI publishes it, or NULL. */
    FieldType type;
    Holds holds;
    uint16_t flags;
    uint8_t number; /* In protobuf; 0 for a field that is not there. */
    uint8_t name_length;
} SchemaField;

enum { MAX_MEMBERS = 64 }; /* So that a set of a message's members is one word. */

struct Message {
    const char *name;                  /* "core.v1.PodSpec" */
    const char *api_version;           /* Where it can be a whole body; "*" for any. Else NULL. */
    const SchemaField *fields;         /* As protobuf has them. */
    const SchemaField *const *members; /* As JSON has them, in the server's order: an inline field gives its own. */
    uint8_t n_fields, n_members;
    bool is_atomic;
    uint8_t slot_mask;
    const uint8_t *slots;    /* A hash table of 1 + the index of each member. */
    uint64_t always_printed; /* The members that the server prints even when they are unset. */
};

typedef struct {
    const char *name;               /* "scale" */
    const char *api_version, *kind; /* Of its body: autoscaling/v1, Scale. */
    const Message *message;
    const char *const *verbs;
} Subresource;

typedef struct {
    const char *api_version, *kind, *plural, *singular;
    bool namespaced;
    const Message *message;
    const char *group; /* "" for the core group. */
    const char *const *short_names;
    const char *const *categories;
    const char *const *verbs;
    bool is_preferred; /* False for an older version of a resource that has two. */
    const Subresource *subresources;
    size_t n_subresources;
} Resource;

extern const Resource schema_resources[];
extern const size_t schema_n_resources;

#define RESOURCE_EACH(resource) \
    for (const Resource *resource = schema_resources; (resource) < schema_resources + schema_n_resources; (resource)++)

/* NULL for what the API server does not serve. */
const Resource *schema_resource(const char *api_version, const char *kind);

/* By any name that kubectl takes: sts, statefulset, StatefulSet, statefulsets.apps, statefulsets.v1.apps. Or NULL. */
const Resource *schema_resource_named(const char *name);

/* NULL when resource has none of that name. */
const Subresource *schema_subresource(const Resource *resource, const char *name);

/* "v1" of apps/v1. */
const char *schema_version(const Resource *resource);

/* NULL for an unknown name. */
const Message *schema_message(const char *name);

/* The message of a whole body: also a List, a Status, a Scale, DeleteOptions and the like. Or NULL. */
const Message *schema_message_of_kind(const char *api_version, const char *kind);
const char *schema_kind_of(const Message *message); /* "PodSpec" */

/* The index in message->members, or -1. */
int schema_member_index(const Message *message, const char *name);

/* NULL for an unknown name, and when message is NULL. */
const SchemaField *schema_member(const Message *message, const char *name);

/* Where the search of a message's slots starts. length is not 0. */
static inline size_t schema_hash(const char *name, size_t length)
{
    return length * 7 + (uint8_t)name[0] * 31U + (uint8_t)name[length / 2] * 11U + (uint8_t)name[length - 1];
}
