#include "client/client_state.h"

enum { BACKGROUND_SHARE = 4 };

void lanes_init(Client *client, const ClientOptions *options, size_t usual_in_flight)
{
    size_t most = options->most_in_flight ?: usual_in_flight;
    Bucket bucket = bucket_of(options->qps, options->burst);
    client->lanes[URGENCY_URGENT] = (Lane){.most_in_flight = SIZE_MAX};
    client->lanes[URGENCY_NORMAL] = (Lane){.most_in_flight = most, .bucket = bucket};
    client->lanes[URGENCY_BACKGROUND] = (Lane){.most_in_flight = MAX(most / BACKGROUND_SHARE, 1), .bucket = bucket};
}

static const char *obstacle(const Pending *pending, Duration now)
{
    const Client *client = pending->client;
    if (pending_is_fenced(pending) && now >= client->fence)
        return "not sent, because this process no longer leads";
    if (pending->deadline && now >= pending->deadline)
        return "the time ran out before another try";
    return client->credentials ? credentials_failure(client->credentials) : NULL;
}

/* Returns how long the rate limit holds up the next call. */
static Duration dispatch_lane(Lane *lane)
{
    for (Pending *next; lane->in_flight < lane->most_in_flight && (next = g_queue_peek_head(&lane->waiting));) {
        Duration now = loop_uptime();
        const char *failure = obstacle(next, now);
        Duration wait = failure ? 0 : bucket_take(&lane->bucket, now);
        if (wait)
            return wait;
        if (failure)
            pending_fail_unsent(next, failure);
        else
            pending_send(next, now);
    }
    return INSTANT_NEVER;
}

void lanes_dispatch(void *context)
{
    Client *client = context;
    Lane *urgent = &client->lanes[URGENCY_URGENT], *normal = &client->lanes[URGENCY_NORMAL];
    Lane *background = &client->lanes[URGENCY_BACKGROUND];
    if (!urgent->waiting.head && !normal->waiting.head && !background->waiting.head)
        return;
    if (client->credentials && credentials_prepare(client->credentials) == CREDENTIALS_COMING)
        return;
    dispatch_lane(urgent);
    Duration wait = dispatch_lane(normal);
    bool is_crowded = normal->waiting.head && normal->in_flight == normal->most_in_flight;
    Duration background_wait = is_crowded ? INSTANT_NEVER : dispatch_lane(background);
    if (MIN(wait, background_wait) != INSTANT_NEVER)
        timer_start(client->dispatch, MIN(wait, background_wait));
}

void lanes_land(Pending *pending)
{
    Client *client = pending->client;
    pending->transfer = NULL;
    pending->lane->in_flight--;
    if (pending->lane->waiting.head || client->lanes[URGENCY_BACKGROUND].waiting.head)
        timer_soon(client->dispatch);
}
