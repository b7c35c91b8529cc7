#include "agent/machine/port_keys.h"

#include "client/access.h"

/* Only its copy on the Node vouches for it, and it goes with the process. */
static const Duration own_lifetime = 3650 * (86400 * INSTANT_SECOND);

bool port_keys_make(Arena *arena, const char *name, const char *address, KeyPair *pair, GError **error)
{
    CertificateRequest request = {USE_SERVER, "berth-agent", .hosts = (const char *[]){name, address, NULL},
                                  .expires = loop_now() + own_lifetime};
    return certificate_issue(arena, &request, NULL, pair, error);
}

static bool read_pem(Arena *arena, const char *path, const char **text, GError **error)
{
    return !path || (*text = access_read_file(arena, path, error).data);
}

bool port_keys_read(Arena *arena, const KeyFiles *files, PortKeys *keys, GError **error)
{
    return read_pem(arena, files->certificate, &keys->serving.certificate, error) &&
           read_pem(arena, files->key, &keys->serving.key, error) &&
           read_pem(arena, files->client_authority, &keys->client_authority, error);
}
