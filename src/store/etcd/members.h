/* The members of an etcd cluster. All calls go to one of them, until it fails and the next takes its place. */
#pragma once
#include "net/grpc.h"
#include "store/etcd.h"
#include "store/etcd/messages.h"

typedef struct Members Members;

Members *members_new(Loop *loop, const EtcdOptions *options, GError **error);
void members_free(Members *members); /* Accepts NULL. Cancels every call. */

/* How long a member may be silent. It grows while all of them are that slow. */
Duration members_patience(const Members *members);

/* request is a Read, a Transaction or a Compact. */
GrpcCall *members_call(Members *members, const void *request, GrpcHandler *on_end, void *context);
GrpcCall *members_watch(Members *members, const Etcd__Watch *request, void (*on_events)(void *, const void *),
                        GrpcHandler *on_end, void *context);

/* Whether etcd has made up its mind against a call, so that no member would answer otherwise. */
bool members_have_refused(const GrpcResult *result);

/* The result of a call as it is, or as a failure if it comes from another etcd cluster than the first did. */
GrpcResult members_vet(Members *members, const GrpcResult *result);

/* Fails the calls under way and turns to the next member. Gives the time to wait before calling that. */
Duration members_move_on(Members *members, const GrpcResult *why);

/* Why the last one was left, with its URL. Valid until the next is. */
const char *members_failure(const Members *members);

/* Runs the loop until a member answers, so request must be safe to repeat. The answer is in arena. A refusal gives
 * BERTH_ERROR_INPUT. */
const void *members_ask(Members *members, const void *request, Arena *arena, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Members, members_free)
