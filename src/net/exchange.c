#include "net/carrier.h"

typedef struct {
    Callback *call;
    void *context;
} Hook;

typedef struct {
    Exchange exchange;
    Loop *loop;
    const CarrierOps *ops;
    void *carrier; /* NULL once the peer has left. */
    Headers headers;
    bool has_begun;
    Hook on_gone, on_drained;
    Timer *notice; /* Calls the hooks from the loop. Only a stream has one. */
} Carried;

static Carried *carried_of(const Exchange *exchange)
{
    return (Carried *)exchange;
}

Exchange *exchange_new(Loop *loop, const CarrierOps *ops, void *carrier)
{
    Carried *carried = g_new(Carried, 1);
    *carried = (Carried){.loop = loop, .ops = ops, .carrier = carrier};
    return &carried->exchange;
}

static void carried_free(Carried *carried)
{
    timer_free(carried->notice);
    arena_clear(&carried->exchange.arena);
    g_free(carried);
}

static void fire_once(Hook *hook)
{
    Hook fired = *hook;
    *hook = (Hook){0};
    if (fired.call)
        fired.call(fired.context);
}

static void on_notice(void *context)
{
    Carried *carried = context;
    if (!carried->carrier)
        fire_once(&carried->on_gone);
    else if (exchange_backlog(&carried->exchange) == 0)
        fire_once(&carried->on_drained);
}

static void notify_soon(Carried *carried)
{
    if (!carried->notice)
        carried->notice = timer_new(carried->loop, on_notice, carried);
    timer_soon(carried->notice);
}

void exchange_orphan(Exchange *exchange)
{
    Carried *carried = carried_of(exchange);
    carried->carrier = NULL;
    fire_once(&carried->on_gone);
}

void exchange_note_drained(Exchange *exchange)
{
    Carried *carried = carried_of(exchange);
    if (carried->on_drained.call)
        notify_soon(carried);
}

void exchange_add_header(Exchange *exchange, const char *name, const char *value)
{
    headers_add(&exchange->arena, &carried_of(exchange)->headers, name, value);
}

void exchange_reply(Exchange *exchange, int status, const char *content_type, Bytes body)
{
    Carried *carried = carried_of(exchange);
    g_assert(!carried->has_begun);
    if (content_type)
        exchange_add_header(exchange, "Content-Type", content_type);
    if (carried->carrier)
        carried->ops->reply(carried->carrier, status, carried->headers, body);
    carried_free(carried);
}

void exchange_begin(Exchange *exchange, const char *content_type, Callback *on_gone, void *context)
{
    Carried *carried = carried_of(exchange);
    g_assert(!carried->has_begun);
    carried->has_begun = true;
    carried->on_gone = (Hook){on_gone, context};
    exchange_add_header(exchange, "Content-Type", content_type);
    if (carried->carrier)
        carried->ops->begin(carried->carrier, carried->headers);
    else
        notify_soon(carried);
}

void exchange_allow_stalls(Exchange *exchange)
{
    Carried *carried = carried_of(exchange);
    if (carried->carrier && carried->ops->allow_stalls)
        carried->ops->allow_stalls(carried->carrier);
}

struct bufferevent *exchange_switch(Exchange *exchange, Callback *on_gone, void *context)
{
    Carried *carried = carried_of(exchange);
    g_assert(!carried->has_begun);
    if (!carried->carrier || !carried->ops->switch_protocols)
        return NULL;
    carried->on_gone = (Hook){on_gone, context};
    return carried->ops->switch_protocols(carried->carrier, carried->headers);
}

void exchange_write(Exchange *exchange, Bytes data)
{
    Carried *carried = carried_of(exchange);
    g_assert(carried->has_begun);
    if (carried->carrier && data.size)
        carried->ops->write(carried->carrier, data);
}

size_t exchange_backlog(const Exchange *exchange)
{
    const Carried *carried = carried_of(exchange);
    return carried->carrier ? carried->ops->backlog(carried->carrier) : 0;
}

void exchange_on_drained(Exchange *exchange, Callback *on_drained, void *context)
{
    carried_of(exchange)->on_drained = (Hook){on_drained, context};
    if (exchange_backlog(exchange) == 0)
        exchange_note_drained(exchange);
}

void exchange_end(Exchange *exchange)
{
    Carried *carried = carried_of(exchange);
    if (carried->carrier)
        (carried->has_begun ? carried->ops->end : carried->ops->abort)(carried->carrier);
    carried_free(carried);
}

void exchange_abort(Exchange *exchange)
{
    Carried *carried = carried_of(exchange);
    if (carried->carrier)
        carried->ops->abort(carried->carrier);
    carried_free(carried);
}
