/* A cluster's certificate authority and its administrator's kubeconfig, both kept in the data folder. */
#pragma once
#include "net/certificate.h"

/* Reads ca.crt and ca.key, or makes them. */
bool cluster_keys_authority(const char *folder, Arena *arena, KeyPair *authority, GError **error);

/* A certificate for the server, for this run only. hosts ends in NULL. */
bool cluster_keys_serving(const KeyPair *authority, const char *const *hosts, Arena *arena, KeyPair *serving,
                          GError **error);

/* Makes the file `kubeconfig` lead to server. What the user has added to it, such as a namespace, stays. */
bool cluster_keys_write_kubeconfig(const char *folder, const KeyPair *authority, const char *server, GError **error);
