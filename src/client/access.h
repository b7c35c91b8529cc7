/* What a kubeconfig or a service account says, for the files of this room. Text that is not set is NULL. */
#pragma once
#include "client/kubeconfig.h"
#include "doc/value.h"
#include "net/transport.h"

/* Given in place, or in a file that is read again as it rotates. */
typedef struct {
    const char *text, *path;
} Secret;

typedef enum { PROMPTS_NEVER, PROMPTS_IF_AVAILABLE, PROMPTS_ALWAYS } Prompting;

/* A program that prints credentials. */
typedef struct {
    const char *api_version;
    SPAN(const char *) arguments; /* The first is the command. None where there is no plugin. */
    Headers environment;
    Prompting prompting;
    bool may_use_stdin;
    const char *install_hint;
    const Value *cluster; /* For a plugin that asks to be told. */
} ExecPlugin;

struct Access {
    Arena arena;
    Endpoint endpoint;
    SPAN(const char *) spares; /* More servers like the endpoint's. */
    const char *namespace;
    bool disables_compression;
    Secret token, certificate, key;
    const char *basic; /* user:password, in base64. */
    ExecPlugin plugin;
    Headers impersonation;
};

/* A file of settings or keys, which may be a pipe. The text ends in NUL; its data is NULL on failure. */
Bytes access_read_file(Arena *arena, const char *path, GError **error);

/* The token in a file, less the space around it. */
const char *access_read_token(Arena *arena, const char *path, GError **error);

/* Whether text can be the value of a header. */
bool access_fits_header(const char *text);
