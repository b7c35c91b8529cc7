/* The API's protobuf encoding, driven by the schema table. */
#pragma once
#include "base/bytes.h"
#include "doc/schema.h"
#include "doc/value.h"

#define PROTOBUF_MEDIA_TYPE "application/vnd.kubernetes.protobuf"

/* A body: "k8s\0", then a message that names the kind and holds the object's bytes. */
typedef struct {
    const char *api_version, *kind;
    Bytes object;
} Envelope;

bool protobuf_open(Arena *arena, Bytes body, Envelope *envelope, GError **error);

/* The tree that the API server would print as JSON, less its nulls, apiVersion and kind. It owns its text. Unknown
 * fields are skipped, as from a newer server. A reader that has no use for managedFields saves much by saying so. */
typedef enum { PROTOBUF_WHOLE, PROTOBUF_SKIP_MANAGED_FIELDS } ProtobufMode;
Value *protobuf_decode(Arena *arena, const Message *message, Bytes bytes, ProtobufMode mode, GError **error);

/* A whole body, of any kind that the schema has, with its apiVersion and kind. */
Value *protobuf_read(Arena *arena, Bytes body, ProtobufMode mode, GError **error);

/* Takes the next length-delimited field off the front of *rest, and passes over fields of other forms. For a List
 * (1 metadata, 2 each item), so that it is never one tree, and a WatchEvent (1 type, 2 {1 a body}).
 * Returns the field's number: 0 at the end, -1 for broken bytes. */
int protobuf_next_part(Bytes *rest, Bytes *part);
