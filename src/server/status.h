/* The Status objects that answer a failed request, worded as kube-apiserver's: clients match on them.
 * Each function that refuses a call returns false, and its step must then return. */
#pragma once
#include "server/call.h"

typedef enum {
    REASON_BAD_REQUEST,
    REASON_UNAUTHORIZED,
    REASON_FORBIDDEN,
    REASON_NOT_FOUND,
    REASON_METHOD_NOT_ALLOWED,
    REASON_NOT_ACCEPTABLE,
    REASON_ALREADY_EXISTS,
    REASON_CONFLICT,
    REASON_EXPIRED,
    REASON_TOO_LARGE,
    REASON_UNSUPPORTED_MEDIA_TYPE,
    REASON_INVALID,
    REASON_TOO_MANY_REQUESTS,
    REASON_INTERNAL_ERROR,
    REASON_UNKNOWN, /* A 500 that gives none. */
    REASON_NOT_IMPLEMENTED,
    REASON_UNAVAILABLE,
    REASON_TIMEOUT,
} Reason;

Value *status_failure(Arena *arena, Reason reason, const char *message);

/* Answers that all went well. Returns the Status. */
Value *call_succeed(Call *call, int code);

bool call_refuse(Call *call, Reason reason, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* These add to the details of a Status that was just given. */
void call_name_subject(Call *call, const char *group, const char *kind, const char *name);
void call_add_cause(Call *call, const char *reason, const char *message, const char *field);
void call_retry_after(Call *call, int seconds);

bool call_refuse_missing(Call *call, const Resource *resource, const char *name);
bool call_refuse_forbidden(Call *call, const char *name, const char *why);
bool call_refuse_conflict(Call *call, const char *why);
bool call_refuse_path(Call *call);
bool call_refuse_method(Call *call);

/* A conflict that is reported under another name than the route's resource: its kind, or a subresource. */
bool call_refuse_conflict_as(Call *call, const char *subject, const char *name, const char *why);

/* 422, with a cause for each error. */
bool call_refuse_invalid(Call *call, const char *group, const char *kind, const char *name, const Faults *faults);

/* The same for one parameter of the request. options is "ListOptions" or the like. */
bool call_refuse_option(Call *call, const char *options, const char *parameter, FaultClass class, const char *why);

/* Refuses what admission forbade or, failing that, what is invalid. Returns true if there is neither. */
bool call_heed_faults(Call *call, const Request *request, const char *name);
