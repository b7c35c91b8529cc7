#include "net/switchboard.h"

#include "net/http2_call.h"

#define CONNECT_TIMEOUT (15 * INSTANT_SECOND)

/* Servers close a connection after 90 idle seconds or more. A write that crossed that could not be sent again. */
#define LONGEST_REST (60 * INSTANT_SECOND)

enum { MOST_SPARES = 128 };

typedef struct {
    Http1 *http;
    Duration since;
} Spare;

struct Switchboard {
    Loop *loop;
    const Destination *to;
    bool may_speak_http2;
    bool lacks_http2; /* As the last handshake showed. */
    Dial *dial;       /* Which will show it. */
    GQueue shared;
    Spare spares[MOST_SPARES]; /* The latest last. */
    size_t n_spares;
    unsigned era; /* Counts the retirements. */
    Timer *review, *expiry;
    SwitchboardHandler *on_news;
    void *context;
};

static void close_spares_older_than(Switchboard *board, Duration moment)
{
    size_t n_old = 0;
    while (n_old < board->n_spares && board->spares[n_old].since < moment)
        http1_free(board->spares[n_old++].http);
    board->n_spares -= n_old;
    memmove(board->spares, board->spares + n_old, board->n_spares * sizeof(Spare));
}

static void close_needless(Switchboard *board)
{
    Duration long_ago = loop_uptime() - LONGEST_REST;
    close_spares_older_than(board, long_ago);
    for (GList *link = board->shared.head, *next; link; link = next) {
        Http2 *http2 = link->data;
        next = link->next;
        Duration idle_since = http2_idle_since(http2);
        if (idle_since < long_ago || (idle_since != INSTANT_NEVER && !http2_has_room(http2))) {
            http2_free(http2);
            g_queue_delete_link(&board->shared, link);
        }
    }
}

static void expire(void *context)
{
    Switchboard *board = context;
    close_needless(board);
    if (board->n_spares || board->shared.head)
        timer_start(board->expiry, LONGEST_REST / 4);
}

static void review(void *context)
{
    Switchboard *board = context;
    expire(board);
    board->on_news(board->context, NULL);
}

static void keep_spare(Switchboard *board, Http1 *http)
{
    if (board->n_spares == MOST_SPARES)
        http1_free(http);
    else
        board->spares[board->n_spares++] = (Spare){http, loop_uptime()};
    if (!timer_is_started(board->expiry))
        timer_start(board->expiry, LONGEST_REST / 4);
}

static void on_dialed(void *context, struct bufferevent *connection, const char *failure)
{
    Switchboard *board = context;
    board->dial = NULL;
    board->lacks_http2 = connection && !connection_speaks_http2(connection);
    if (board->lacks_http2)
        keep_spare(board, http1_over(board->loop, board->to, connection));
    else if (connection)
        g_queue_push_tail(&board->shared, http2_over(board->loop, connection, http2_call_reader, board->review));
    board->on_news(board->context, failure);
}

bool switchboard_take(Switchboard *board, Line *line)
{
    bool is_room_coming = board->dial;
    *line = (Line){.era = board->era};
    for (const GList *link = board->shared.head; link && !line->shared; link = link->next) {
        line->shared = http2_has_room(link->data) ? link->data : NULL;
        is_room_coming |= http2_is_greeting(link->data);
    }
    if (line->shared)
        return true;
    close_spares_older_than(board, loop_uptime() - LONGEST_REST);
    if (board->n_spares) {
        line->own = board->spares[--board->n_spares].http;
    } else if (board->lacks_http2 || !board->may_speak_http2) {
        line->own = http1_new(board->loop, board->to);
    } else if (!is_room_coming) {
        Destination to = *board->to;
        to.offers_http2 = true;
        board->dial = dial_start(board->loop, &to, CONNECT_TIMEOUT, on_dialed, board);
    }
    return line->own;
}

void switchboard_give_back(Switchboard *board, Line *line, bool went_well)
{
    if (line->own && went_well && line->era == board->era) {
        keep_spare(board, line->own);
    } else if (line->own) {
        /* A server that could not be reached may come back as another. */
        board->lacks_http2 &= http1_was_sent(line->own);
        http1_free(line->own);
    }
    *line = (Line){0};
}

void switchboard_retire_all(Switchboard *board)
{
    board->era++;
    board->lacks_http2 = false;
    g_clear_pointer(&board->dial, dial_cancel);
    close_spares_older_than(board, INSTANT_NEVER);
    for (const GList *link = board->shared.head; link; link = link->next)
        http2_retire(link->data);
    timer_soon(board->review);
}

bool switchboard_is_dialing(const Switchboard *board)
{
    return board->dial;
}

Switchboard *switchboard_new(Loop *loop, const Destination *to, bool may_speak_http2, SwitchboardHandler *on_news,
                             void *context)
{
    Switchboard *board = g_new(Switchboard, 1);
    *board = (Switchboard){
        .loop = loop,
        .to = to,
        .may_speak_http2 = may_speak_http2,
        .review = timer_new(loop, review, board),
        .expiry = timer_new(loop, expire, board),
        .on_news = on_news,
        .context = context,
    };
    return board;
}

void switchboard_free(Switchboard *board)
{
    switchboard_retire_all(board);
    g_queue_clear_full(&board->shared, (GDestroyNotify)http2_free);
    timer_free(board->review);
    timer_free(board->expiry);
    g_free(board);
}
