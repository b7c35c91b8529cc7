/* What both ends of HTTP share. */
#pragma once
#include "base/bytes.h"
#include "base/span.h"

typedef struct {
    const char *name, *value;
} Header;
typedef SPAN(Header) Headers;

typedef struct {
    const char *method;
    const char *target; /* The path and the query, encoded. */
    Headers headers;
    Bytes body; /* A server's is followed by a NUL. */
} HttpRequest;

/* The first value under a name in any case, or NULL. */
const char *headers_get(Headers headers, const char *name);

/* Copies both. The value's control characters become spaces, so that it cannot start another header. */
void headers_add(Arena *arena, Headers *headers, const char *name, const char *value);

/* Appends text as one segment of a path, or as one value of a query. */
void http_append_escaped(GString *target, const char *text);

/* A target, taken apart and decoded. */
typedef struct {
    SPAN(const char *) segments; /* None is empty. */
    Headers parameters;
} Target;

/* False for a bad escape or a NUL. */
bool target_parse(Arena *arena, const char *text, Target *target);
const char *target_parameter(const Target *target, const char *name); /* The first, or NULL. */

/* As the API reads a flag: it is set unless it is absent, "0" or "false". */
bool target_flag(const Target *target, const char *name);
