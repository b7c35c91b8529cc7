/* What a request's method and path ask for. */
#pragma once
#include "doc/schema.h"
#include "net/http.h"

/* The parts of a path as they were written. Access goes by these, also for a resource that is not served. */
typedef struct {
    const char *verb, *group, *plural, *part, *namespace, *name;
} RouteWords;

typedef struct {
    const char *verb; /* As discovery and authorization name it: "list". For another path, the method. */
    const char *path;
    const Resource *resource; /* NULL for a path that names none. */
    const Subresource *subresource;
    const char *namespace, *name; /* "" for none. */
    RouteWords words;             /* plural is NULL unless the path has the form of a resource's. */
} Route;

Route route_parse(Arena *arena, const char *method, const Target *target);

static inline bool route_is(const Route *route, const char *verb)
{
    return g_str_equal(route->verb, verb);
}

/* "" for the object itself. */
static inline const char *route_part(const Route *route)
{
    return route->subresource ? route->subresource->name : "";
}
