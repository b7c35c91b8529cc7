/* Which proxy the environment names for a server, by the rules that kubectl follows. So loopback never has one,
 * and ALL_PROXY does not count. */
#pragma once
#include <glib.h>

/* NULL for none. environment is as g_get_environ gives it. */
const char *proxy_for(char **environment, const char *scheme, const char *host, int port);
