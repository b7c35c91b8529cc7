/* What the files of the client share.
 *
 *   client.c   makes one, and asks a silent server whether it is still there
 *   pending.c  one call: its tries, and its answer
 *   lanes.c    which call is sent when
 *   traffic.c  the metrics, and the server's warnings */
#pragma once
#include "client/client.h"
#include "client/credentials.h"
#include "client/pace.h"

enum { N_URGENCIES = URGENCY_BACKGROUND + 1, WARNINGS_REMEMBERED = 128 };

/* The calls of one urgency. */
typedef struct {
    GQueue waiting;
    size_t in_flight, most_in_flight;
    Bucket bucket;
} Lane;

struct Client {
    Loop *loop;
    Transport *transport;
    Credentials *credentials; /* Or NULL. */
    const Access *access;     /* Theirs. */
    Metrics *metrics;
    char *user_agent, *host;
    bool wants_json, wants_compression, is_read_only;
    Lane lanes[N_URGENCIES];
    GQueue sent, resting;
    Timer *dispatch, *probe;
    Duration fence, fence_grace, last_heard;
    size_t n_watches;
    uint64_t warnings[WARNINGS_REMEMBERED]; /* A ring of hashes. */
    size_t n_warnings;
    GQueue feeds;
};

struct Pending {
    Client *client;
    Lane *lane;
    GQueue *queue; /* The one that it is in. */
    GList link;
    AnswerHandler *on_answer;
    void (*on_data)(void *context, Bytes data, bool is_protobuf);
    void *context;
    const char *content_type;
    char method[sizeof "OPTIONS"];
    GString *request; /* The target, a NUL, and the body. */
    Duration timeout, deadline, since;
    bool ignores_object, had_401, had_break;
    int n_retries;
    Timer *rest;
    char *failure; /* Why it fails unsent, once it has rested. */

    /* Of the present try. */
    Transfer *transfer;
    uint64_t generation;
    int status;
    Duration retry_after; /* Negative for none. */
    bool is_protobuf;
    GString *body;
};

/* client.c */
void client_count_watch(Client *client);

/* pending.c */
void pending_move_to(Pending *pending, GQueue *queue); /* To its end, or with NULL to none. */
bool pending_is_fenced(const Pending *pending);
void pending_send(Pending *pending, Duration now);
void pending_fail_unsent(Pending *pending, const char *failure);

/* lanes.c */
void lanes_init(Client *client, const ClientOptions *options, size_t usual_in_flight);
void lanes_dispatch(void *context);
void lanes_land(Pending *pending); /* Its try is over. */

/* traffic.c. The times run from the call's since. */
void traffic_count_wait(const Pending *pending, Duration now);
void traffic_count_duration(const Pending *pending, Duration now);
void traffic_count_outcome(const Pending *pending);
void traffic_log_warning(Client *client, const char *header); /* Unless it was logged lately. */
