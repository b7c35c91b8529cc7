/* Reads the body of a request. A function that returns NULL or false has refused the call. */
#pragma once
#include "doc/reader.h"
#include "server/call.h"

/* What a body is expected to be. */
typedef struct {
    const char *api_version, *kind;
    const Message *message;
} BodyType;

typedef enum { BODY_OBJECT, BODY_PATCHED } BodyOrigin;

/* Of the route's resource or subresource. */
BodyType body_type(const Route *route);

/* The Content-Type, less its parameters. */
const char *body_media_type(const Call *call);

/* The text as a tree, of whatever shape. */
Value *body_parse(Call *call, bool must_be_json, Keys *repeated);

/* Checks an object's kind and the types of its fields. Unknown and repeated ones are treated as fieldValidation asks.
 */
bool body_decode(Call *call, BodyType type, Value *object, Keys repeated, BodyOrigin origin);

/* A decoded object from JSON, YAML or protobuf. */
Value *body_read(Call *call, BodyType type);

/* Gives a decoded object the route's namespace, and refuses one that names another, or another object than the route.
 */
bool body_check_identity(Call *call, Value *object);

/* Refuses a tree that is too deep or too wide to be handled in good time, or to be read again. */
bool body_check_size(Call *call, const Value *value);
