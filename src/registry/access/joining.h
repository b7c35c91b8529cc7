/* What a machine that joins and the server agree on. docs/reference/access.md tells the whole exchange. */
#pragma once
#include "doc/value.h"

#define JOIN_PATH_AUTHORITY "/berth/v1/authority"       /* GET gives {certificate}. */
#define JOIN_PATH_CERTIFICATES "/berth/v1/certificates" /* POST of a signing request gives {client, serving}. */

#define JOIN_NAMESPACE "kube-system"
#define JOIN_TOKEN_TYPE "berth/join-token"

enum { JOIN_PIN_DIGITS = 64, JOIN_ID_DIGITS = 8, JOIN_SECRET_DIGITS = 32 };

/* Written as berth1.PIN.ID.SECRET, each part in hexadecimal. */
typedef struct {
    const char *pin; /* The fingerprint of the cluster's authority. */
    const char *id, *secret;
} JoinToken;

bool join_token_parse(Arena *arena, const char *text, JoinToken *token);
const char *join_token_format(Arena *arena, const JoinToken *token);

/* The Secret that stands for a token. It holds only a hash, so that reading it lets nobody join. */
Value *join_token_document(Arena *arena, const JoinToken *token, Instant expires);
const char *join_token_document_name(Arena *arena, const char *id);
const char *join_token_id(const Value *document);
Instant join_token_expiry(const Value *document);

/* Why a token lets no node in, or NULL. document is the Secret of its name, or NULL. */
const char *join_token_refusal(const JoinToken *token, const Value *document, Instant now);

/* The one name in the serving certificate of a node that has joined. It has no address, since with that it could pass
 * for an API server or another node there. */
const char *join_serving_name(Arena *arena, const char *node);
