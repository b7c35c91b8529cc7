/* Which proxy the environment names for a server, by the rules that kubectl follows. libcurl's differ: it would send
 * loopback through a proxy, obey ALL_PROXY, and match NO_PROXY against the TLS server name. */
#pragma once
#include <glib.h>

/* NULL for none. environment is as g_get_environ gives it. */
const char *proxy_for(char **environment, const char *scheme, const char *host, int port);
