/* Signs and checks JSON Web Tokens, with ES256. */
#pragma once
#include "base/arena.h"
#include "base/bytes.h"

typedef struct Signer Signer;

/* Its key is derived from another, given as PEM. So whoever holds that key can check the tokens with nothing more to
 * share, and no token can pass for something that the other key signed. */
Signer *signer_new(const char *parent_key, GError **error);
void signer_free(Signer *signer); /* Accepts NULL. */

const char *signer_sign(const Signer *signer, Arena *arena, Bytes claims);

/* The claims of a token that this signer made, followed by a NUL. For any other text their data is NULL. */
Bytes signer_verify(const Signer *signer, Arena *arena, const char *token);

/* The public key, as a JSON Web Key Set. */
const char *signer_key_set(const Signer *signer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signer, signer_free)
