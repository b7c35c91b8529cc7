/* What a pod is called, and how it finds others: its hostname, /etc/hosts and /etc/resolv.conf. */
#pragma once
#include "agent/setup/subject.h"

/* As the kernel has it. */
const char *naming_hostname(const Subject *pod, GError **error);

/* node_hosts is the text of the node's own file, for a pod on its network. */
const char *naming_hosts_file(const Subject *pod, const char *node_hosts);

/* node_resolver is the text of the node's resolv.conf, or NULL if it passes on none. */
Runtime__V1__DNSConfig *naming_resolver(Subject *pod, const char *node_resolver);
