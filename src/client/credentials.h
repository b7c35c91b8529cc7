/* Keeps a client's credentials fresh: reads rotating files again, and runs a plugin when what it gave has expired. */
#pragma once
#include "client/access.h"

typedef struct Credentials Credentials;

typedef enum { CREDENTIALS_READY, CREDENTIALS_COMING, CREDENTIALS_FAILED } CredentialsState;

/* Takes access, and gives transport each client certificate. on_settled is called when those that were coming have
 * come, or failed. */
Credentials *credentials_new(Loop *loop, Access *access, Transport *transport, Callback *on_settled, void *context);
void credentials_free(Credentials *credentials); /* Accepts NULL. */

/* Call before sending. It fetches new ones if need be. */
CredentialsState credentials_prepare(Credentials *credentials);
const char *credentials_failure(const Credentials *credentials);

void credentials_add_headers(const Credentials *credentials, Arena *arena, Headers *headers);

/* Rises each time that they are fetched. */
uint64_t credentials_generation(const Credentials *credentials);

/* The server refused those of that generation. Returns whether others may be had. */
bool credentials_refused(Credentials *credentials, uint64_t generation);

/* Whether text, which came from a server, gives them away. */
bool credentials_appear_in(const Credentials *credentials, const char *text);
