/* Runs the garbage collector and the deletion of namespaces on a live cluster. */
#pragma once
#include "runner/controllers_state.h"

/* Follows every resource from now on, and acts whenever the controllers may. Free it before their Control. */
Janitor *janitor_new(Controllers *controllers);
void janitor_free(Janitor *janitor); /* Accepts NULL. Cancels its calls. */
