/* Finds a cluster and the way in, as kubectl does. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct Access Access;

typedef struct {
    const char *path;    /* NULL for the files of $KUBECONFIG, else ~/.kube/config, else the pod's service account. */
    const char *context; /* NULL for the current one. */
    const char *server;  /* Replaces the cluster's, or NULL. */
    bool uses_stdin;     /* A credential plugin may then not ask questions. */
    const char *service_account; /* The folder of the pod's token; NULL for the usual one. */
    const char *const *spares;   /* Servers to fail over to, ending in NULL; or NULL. */
} AccessOptions;

Access *access_load(const AccessOptions *options, GError **error);
void access_free(Access *access); /* Accepts NULL. */

const char *access_server(const Access *access);    /* Fit to print: it holds no password. */
const char *access_authority(const Access *access); /* PEM, or NULL. */
const char *access_namespace(const Access *access); /* The context's or the pod's; NULL for none. */
bool access_may_prompt(const Access *access); /* Whether it has a credential plugin, which may use the terminal. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Access, access_free)
