/* The forms that calls and answers take on the wire. */
#pragma once
#include "client/client.h"

/* The path and the query of a call. False, with the target unfinished, for a name that no path can hold. */
bool wire_append_target(GString *target, const Call *call);

const char *wire_content_type(const Call *call);

/* A whole body in either encoding. */
Value *wire_read_body(Arena *arena, Bytes body, bool is_protobuf, GError **error);

/* Gives a failure its object, reason and message from its body, whether or not that is a Status. */
void wire_read_failure(Answer *answer);

/* Gives an object the apiVersion and kind that lists and protobuf leave out. */
void wire_add_type(Arena *arena, Value *object, const Resource *resource);

/* The text of a Warning header, or NULL for one that is not an API server's. */
const char *wire_warning_text(Arena *arena, const char *header);
