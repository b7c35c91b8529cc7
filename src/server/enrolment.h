/* Gives certificates to the nodes that join, and remembers whose key each node's name belongs to. */
#pragma once
#include "server/call.h"

/* The step that answers the route, or NULL. These check the caller by themselves, and RBAC has no say. */
Step *enrolment_step(const Route *route);

/* A joined node's certificate has a group that names its key. That is no group to be given rights. */
bool enrolment_is_mark(const char *group);

/* False for the certificate of a node whose name has since gone to another key. */
bool enrolment_stands(Server *server, const Identity *identity);

/* The name that a node's serving certificate must have; NULL for a node that did not join, whose address counts. */
const char *enrolment_serving_name(Server *server, Arena *arena, const char *node);

/* Notes the key of a joined node that asks, if its entry is lost. Without that, its port could not be verified. */
void enrolment_mend(Call *request);
