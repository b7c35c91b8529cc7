/* What the files that run the controllers share. */
#pragma once
#include "base/rng.h"
#include "client/mirror.h"
#include "control/control.h"
#include "runner/controllers.h"

typedef struct Janitor Janitor;

struct Controllers {
    Client *client;
    ControllersOptions options;
    Mirror *mirror;
    const Catalog *catalog;
    const Election *election;
    bool leads;
    Control *control; /* NULL until it both leads and is synced. */
    Janitor *janitor; /* Likewise. */
    Timer *turn;
    Lane lane;         /* The next to be asked. */
    GQueue dispatches; /* The batches under way. */
    size_t flights;    /* Their calls that have no answer yet. */
    Rng rng;
    Callback *on_finished;
    void *finish_context;
};

static inline bool controllers_may_act(const Controllers *controllers)
{
    return controllers->leads && (!controllers->election || election_is_leading(controllers->election));
}
