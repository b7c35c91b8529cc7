/* What the token of a service account says, and whether that still holds. Signing it is the server's part. */
#pragma once
#include "registry/access/deed.h"
#include "registry/registry.h"

/* Also the audience of a token that is meant for the API server. */
#define TOKEN_ISSUER "https://kubernetes.default.svc.cluster.local"

/* Checks a TokenRequest, and gives it its defaults. */
void token_request_complete(const Request *request, Value *asked);

/* bound is the Pod, Secret or Node with which the token dies, or NULL. node is that of a bound pod, or NULL. */
Value *token_claims_new(const Request *request, const Value *spec, const Value *account, const Value *bound,
                        const Value *node);

/* An object of the core group, or NULL. */
typedef const Value *ObjectFinder(void *context, const char *kind, const char *namespace, const char *name);

typedef struct {
    const char *refusal; /* NULL for a token that holds. */
    User user;
    Value *audiences; /* Those that both sides name. */
} TokenVerdict;

/* For claims whose signature is good. audiences are those that will do; with none, the API server's. */
TokenVerdict token_claims_judge(Arena *arena, const Value *claims, const Value *audiences, Instant now,
                                ObjectFinder *find, void *context);
