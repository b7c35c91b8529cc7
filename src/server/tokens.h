/* The tokens of service accounts. None is stored: a token holds while its signature and its claims do. */
#pragma once
#include "registry/access/token_claims.h"
#include "server/call.h"

#define TOKEN_INVALID "invalid bearer token"

/* Answers a TokenRequest. */
Step tokens_issue;

/* audiences is a list, or NULL for the API server's own. */
TokenVerdict tokens_judge(Server *server, Arena *arena, const char *token, const Value *audiences);

/* What another service needs to check tokens by itself, by OpenID's discovery. */
Step tokens_answer_issuer, tokens_answer_keys;
