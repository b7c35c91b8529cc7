/* Who may do what. Every request, and every review of one, is decided here. */
#pragma once
#include "registry/access/rbac.h"
#include "server/call.h"

/* What the request of a call asks for. */
Deed access_deed(Call *call);

/* The masters may do anything. Others need the rules for nodes, or RBAC. */
Ruling access_judge(Server *server, const User *user, const Deed *deed);

/* Each of these refuses the call where its user may not. The server's own calls may do anything. */
bool access_require(Call *call, const Deed *deed);

/* For what depends on the object: a node's limits, and escalation. object is NULL for a deletion, and old for a
 * creation. */
bool access_admit(Call *call, const Value *object, const Value *old);

/* The roles and bindings as they are stored. They are read when first needed, which on many servers is never. */
const Rbac *access_rbac(Server *server);
void access_observe(Server *server, const Change *change);
void access_forget(Server *server);

/* An object of the core group, in the scratch arena; or NULL. An ObjectFinder, whose context is the server. */
const Value *access_find(void *server, const char *kind, const char *namespace, const char *name);
