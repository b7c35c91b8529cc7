/* The kubeconfig that is written for a node's agent. */
#pragma once
#include "base/arena.h"

/* YAML. It names the files beside it: ca.crt, client.crt and node.key. */
const char *node_kubeconfig(Arena *arena, const char *server);
