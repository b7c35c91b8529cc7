/* All requests go to one server, until there is doubt about it: a request fails, is answered with a server's error, or
 * waits long for its answer to begin. Then each server in turn, this one first, is asked whether it is ready, and the
 * first that is gets all requests from then on. So a slow request alone moves nothing. */
#include "net/log.h"
#include "net/transport.h"

static const Duration usual_patience = 2 * INSTANT_SECOND;

typedef struct {
    Transport *transport;
    char *name;
} Member;

typedef struct {
    Transport transport;
    Loop *loop;
    Duration patience;
    Member *members;
    size_t n_members, current;
    GQueue relays;
    Timer *inquiry;   /* Asks the next. */
    Transfer *asking; /* The question under way. */
    size_t n_asked;   /* Of this round. */
    int verdict;      /* The status of the question's answer. */
} Failover;

/* A request on its way to one member. */
typedef struct {
    Failover *failover;
    GList link;
    size_t member;
    Transfer *transfer;
    Receiver receiver;
    Timer *silence;
} Relay;

static size_t asked_member(const Failover *failover)
{
    return (failover->current + failover->n_asked) % failover->n_members;
}

static void move_on(Failover *failover, size_t next)
{
    const Member *old = &failover->members[failover->current];
    log_warning("turning to another API server", "from", old->name, "to", failover->members[next].name);
    failover->current = next;
    /* Watches on a server that hangs would wait for ever. */
    old->transport->reset(old->transport);
}

static void on_verdict_head(void *failover, int status, G_GNUC_UNUSED Headers headers)
{
    ((Failover *)failover)->verdict = status;
}

static void on_verdict_data(G_GNUC_UNUSED void *failover, G_GNUC_UNUSED Bytes data)
{
}

/* The question carries no token, so a server that refuses it is alive too. */
static void on_verdict(void *context, const char *failure)
{
    Failover *failover = context;
    size_t member = asked_member(failover);
    bool is_ready = !failure && failover->verdict < 500;
    failover->asking = NULL;
    failover->n_asked = is_ready ? 0 : (failover->n_asked + 1) % failover->n_members;
    if (failover->n_asked > 0)
        timer_soon(failover->inquiry);
    else if (is_ready && member != failover->current)
        move_on(failover, member);
}

static void ask(void *context)
{
    Failover *failover = context;
    Transport *transport = failover->members[asked_member(failover)].transport;
    if (!failover->asking)
        failover->asking = transport->send(transport, &(HttpRequest){"GET", "/readyz"}, failover->patience,
                                           (Receiver){on_verdict_head, on_verdict_data, on_verdict, failover});
}

static void doubt(void *context)
{
    const Relay *relay = context;
    if (relay->member == relay->failover->current && !relay->failover->asking)
        timer_soon(relay->failover->inquiry);
}

static void relay_free(Relay *relay)
{
    g_queue_unlink(&relay->failover->relays, &relay->link);
    timer_free(relay->silence);
    g_free(relay);
}

static void on_head(void *context, int status, Headers headers)
{
    Relay *relay = context;
    g_clear_pointer(&relay->silence, timer_free);
    if (status >= 500)
        doubt(relay);
    relay->receiver.on_head(relay->receiver.context, status, headers);
}

static void on_data(void *context, Bytes data)
{
    const Relay *relay = context;
    relay->receiver.on_data(relay->receiver.context, data);
}

static void on_end(void *context, const char *failure)
{
    Relay *relay = context;
    Receiver receiver = relay->receiver;
    if (failure)
        doubt(relay);
    relay_free(relay);
    receiver.on_end(receiver.context, failure);
}

static Transfer *failover_send(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver)
{
    Failover *failover = (Failover *)transport;
    Transport *current = failover->members[failover->current].transport;
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){
        failover,          {.data = relay},
        failover->current, current->send(current, request, timeout, (Receiver){on_head, on_data, on_end, relay}),
        receiver,          timer_new(failover->loop, doubt, relay)};
    timer_start(relay->silence, failover->patience);
    g_queue_push_tail_link(&failover->relays, &relay->link);
    return (Transfer *)relay;
}

static void failover_cancel(Transport *transport, Transfer *transfer)
{
    Relay *relay = (Relay *)transfer;
    Transport *member = ((Failover *)transport)->members[relay->member].transport;
    member->cancel(member, relay->transfer);
    relay_free(relay);
}

static void failover_reset(Transport *transport)
{
    const Failover *failover = (Failover *)transport;
    Transport *current = failover->members[failover->current].transport;
    current->reset(current);
}

static void failover_identify(Transport *transport, const char *certificate, const char *key)
{
    const Failover *failover = (Failover *)transport;
    for (size_t i = 0; i < failover->n_members; i++)
        failover->members[i].transport->identify(failover->members[i].transport, certificate, key);
}

static void failover_free(Transport *transport)
{
    Failover *failover = (Failover *)transport;
    for (size_t i = 0; i < failover->n_members; i++) {
        failover->members[i].transport->free(failover->members[i].transport);
        g_free(failover->members[i].name);
    }
    while (failover->relays.head)
        relay_free(g_queue_peek_head(&failover->relays));
    timer_free(failover->inquiry);
    g_free(failover->members);
    g_free(failover);
}

Transport *transport_failover(Loop *loop, const Endpoint *endpoints, size_t n, TransportMaker *make, Duration patience,
                              GError **error)
{
    Failover *failover = g_new(Failover, 1);
    *failover = (Failover){
        {failover_send, failover_cancel, failover_reset, failover_identify, failover_free},
        loop,
        patience ?: usual_patience,
        g_new(Member, n),
        .inquiry = timer_new(loop, ask, failover),
    };
    for (size_t i = 0; i < n; i++) {
        Transport *member = make(loop, &endpoints[i], error);
        if (!member) {
            failover_free(&failover->transport);
            return NULL;
        }
        failover->members[failover->n_members++] = (Member){member, g_strdup(endpoints[i].server)};
    }
    return &failover->transport;
}
