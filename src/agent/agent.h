/* One node's agent: admits the pods that are bound to the node, runs them on a runtime, and reports their status. */
#pragma once
#include "agent/life/life.h"
#include "client/events.h"

/* What the agents of one process share. */
typedef struct Agency Agency;
typedef struct Agent Agent;

Agency *agency_new(Client *client, Recorder *recorder, Backoff backoff);
void agency_free(Agency *agency); /* Free its agents first. */

/* Borrows runtime. It does nothing until it has its node. */
Agent *agent_new(Agency *agency, const char *node_name, Runtime *runtime);

/* Leaves the pods running. */
void agent_free(Agent *agent);

/* Give it the node once it has every pod that was bound before, and again when it changes. ip may be NULL.
 * While node is NULL the pods may be someone else's, so the agent believes whatever their status says. */
void agent_set_node(Agent *agent, const Node *node, const char *ip);

/* A paused agent starts, stops and reports nothing. */
void agent_set_paused(Agent *agent, bool is_paused);

/* They keep new pods out. */
void agent_set_pressures(Agent *agent, NodeConditions pressures);

/* A pod that is bound to the node is new or has changed. */
void agent_put_pod(Agent *agent, const Value *pod);

/* The pod is gone. Returns the name of its node, or NULL if no agent had it. */
Symbol agency_drop_pod(Agency *agency, const char *uid);

bool agent_has_pods(const Agent *agent);

/* The pods that are admitted and not yet over. Valid until the loop's next turn. */
typedef SPAN(const Pod *) ActivePods;

ActivePods agent_active_pods(const Agent *agent, Arena *arena);

/* The pod and, in *status, what the node would now say of it. NULL if the node has no such pod. */
const Pod *agent_find_pod(const Agent *agent, const char *namespace, const char *name, Arena *arena,
                          const Value **status);

/* Stops a pod and fails it as Evicted, with an event. The caller may shorten its grace. */
void agent_evict(Agent *agent, const char *uid, const NodeEviction *eviction);
