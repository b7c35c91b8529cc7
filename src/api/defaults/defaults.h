/* The values that kube-apiserver fills in where a document gives none. Each function takes a decoded document and
 * changes it in place. Applying defaults twice changes nothing. */
#pragma once
#include "api/object.h"

/* Does nothing for KIND_OTHER. */
void defaults_apply(Arena *arena, Kind kind, Value *object);

/* The same for any served resource, also one that has no view. */
void defaults_apply_resource(Arena *arena, const Resource *resource, Value *object);

/* Those defaults that the writer of a request comes to own: not the IP families and list of addresses of a Service. */
void defaults_apply_sent(Arena *arena, const Resource *resource, Value *object);

/* Those that bear on a write to the status. */
void defaults_apply_status(Arena *arena, Kind kind, Value *object);

/* Removes the fields whose feature gate is off in 1.34, as the server does, silently, to what it is sent. */
void defaults_drop_disabled(Arena *arena, Kind kind, Value *object);
