/* The parts that the scheduler's requests and events have in common. */
#pragma once
#include "api/pod.h"
#include "client/events.h"

/* A request about object, whose answer is wanted only if it fails. */
Call message_call(const char *method, const Object *object, const char *subresource, const Value *body);

/* A body that the server takes only while object is at this version. */
Value *message_for_version(Arena *arena, const Object *object);

/* Adds a condition to a patch of pod's status. */
Value *message_add_condition(Arena *arena, Value *patch, const Pod *pod, const char *type, const char *status);

Regarding message_regarding(const Pod *pod);

/* An event about pod, from its own scheduler. */
Event message_event(const Pod *pod, const char *action, const char *reason, const char *note);

/* Whether a request that failed may have had its effect all the same, or may yet. */
static inline bool answer_leaves_doubt(const Answer *answer)
{
    return answer->status < 400 || answer->status == 408 || answer->status >= 500;
}

/* Whether it failed because the object has changed or gone, as the watch will tell. */
static inline bool answer_is_outdated(const Answer *answer)
{
    return answer->status == 404 || answer->status == 409;
}
