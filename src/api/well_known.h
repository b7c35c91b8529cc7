/* Names that Kubernetes fixes, and that rooms which cannot include each other must agree on. */
#pragma once

#define DEFAULT_ACCOUNT "default"
#define ROOT_CA_CONFIG_MAP "kube-root-ca.crt"

#define FINALIZER_ORPHAN "orphan"
#define FINALIZER_FOREGROUND "foregroundDeletion"

#define USER_NODE_PREFIX "system:node:"
#define GROUP_NODES "system:nodes"
