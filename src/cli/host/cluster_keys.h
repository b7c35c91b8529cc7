/* A cluster's certificate authority and its administrator's kubeconfig, both kept in the data folder. */
#pragma once
#include "net/certificate.h"
#include "store/etcd.h"

/* Reads ca.crt and ca.key, or makes them. */
bool cluster_keys_authority(const char *folder, Arena *arena, KeyPair *authority, GError **error);

/* The same for a server on etcd, where the first to start leaves its authority for all. Refuses a folder with another.
 */
bool cluster_keys_share(const char *folder, Loop *loop, const EtcdOptions *etcd, Arena *arena, KeyPair *authority,
                        GError **error);

/* The two files alone. The certificate is NULL where there is none. */
bool cluster_keys_read(const char *folder, Arena *arena, KeyPair *authority, GError **error);
bool cluster_keys_write(const char *folder, const KeyPair *authority, GError **error);

/* As etcd and a backup hold it: the text of ca.crt, a line of its own, and that of ca.key. */
Bytes cluster_keys_pack(const KeyPair *authority, Arena *arena);
bool cluster_keys_unpack(Bytes packed, Arena *arena, KeyPair *authority, GError **error);

/* A certificate for the server, for this run only. hosts ends in NULL. */
bool cluster_keys_serving(const KeyPair *authority, const char *const *hosts, Arena *arena, KeyPair *serving,
                          GError **error);

typedef struct {
    CertificateRequest user;
    const char *server;    /* NULL for that of the folder's own kubeconfig. */
    const char *namespace; /* Or NULL. */
} KubeconfigRequest;

/* Appends a kubeconfig with a new certificate and its key. Changes nothing in the folder. */
bool cluster_keys_print_kubeconfig(const char *folder, const KubeconfigRequest *request, GString *out, GError **error);

/* Makes the file `kubeconfig` lead to server. What the user has added to it, such as a namespace, stays. */
bool cluster_keys_write_kubeconfig(const char *folder, const KeyPair *authority, const char *server, GError **error);
