/* Who a request is from. */
#pragma once
#include "server/call.h"

/* Sets call->user from a client certificate or a token, and then to whom that user may act as (kubectl --as).
 * Its name stays NULL where the request shows neither. False if it has refused the call. */
bool authenticate(Call *call);

/* Whether its certificate alone allows everything. */
bool authentication_is_master(const Call *call);

/* NULL where the request has none. */
const char *authentication_bearer(const Call *call);
