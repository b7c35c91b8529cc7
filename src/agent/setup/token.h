/* A service account's token that is bound to one pod, and renewed before it expires. */
#pragma once
#include "agent/setup/subject.h"

typedef struct AccountToken AccountToken;

/* source is a serviceAccountToken. wake is started at each answer. */
AccountToken *account_token_new(Client *client, const Subject *pod, const Value *source, Timer *wake);
void account_token_free(AccountToken *token);

bool account_token_serves(const AccountToken *token, const Value *source);

/* False until the first answer. */
bool account_token_is_known(const AccountToken *token);

/* Once it is known: the newest, unless that has expired and could not be renewed. */
const char *account_token_text(const AccountToken *token, GError **error);
