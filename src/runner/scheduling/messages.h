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

/* A 404 can also be a proxy's, or be about a namespace that was removed from over its pods. No watch tells of those. */
static inline bool answer_says_pod_is_gone(const Answer *answer)
{
    return answer->status == 404 && value_text_is(value_at(answer->object, "details.kind"), "pods");
}

/* Whether it failed because the pod has changed or gone, as the watch will tell. */
static inline bool answer_is_outdated(const Answer *answer)
{
    return answer->status == 409 || answer_says_pod_is_gone(answer);
}
