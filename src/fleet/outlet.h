/* The way from the nodes of `up` to what the machine's default route leads to, such as registries. */
#pragma once
#include "net/routing.h"

typedef struct Outlet Outlet;

/* NULL, with nothing changed, where there is no default route. Any other failure is logged. */
Outlet *outlet_open(const char *folder, const char *link, KernelRoutes routes);

/* Accepts NULL. The last cluster of a machine also turns off the forwarding that it has turned on. */
void outlet_close(Outlet *outlet, bool is_last);

/* Waits until the rules of a killed process are gone. */
void outlet_await_end(const char *folder);
