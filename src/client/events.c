/* Folds repeats into records, and writes those a few at a time. */
#include "client/events.h"

#include "base/hash.h"
#include "base/table.h"
#include "client/event_form.h"
#include "client/event_limits.h"
#include "client/pace.h"
#include "net/log.h"

/* The server hears of a series at its second event, when it has ended, and now and then so that it does not expire. */
#define SERIES_END (360 * INSTANT_SECOND)
#define SERIES_REFRESH (1800 * INSTANT_SECOND)
#define SWEEP_PERIOD (60 * INSTANT_SECOND)

enum {
    LARGEST_BACKLOG = 24 << 20, /* In bytes: some 80,000 events. */
    MOST_AT_REST = 4096,
    MOST_IN_FLIGHT = 128,
    MOST_TRIES = 12,
};

typedef struct {
    PackedEvent event;
    Recorder *recorder;
    uint64_t key;
    GList link;
    GQueue *queue; /* The one that it is in. */
    Pending *pending;
    Instant written;
    int32_t written_count;
    uint8_t n_failures;
    bool exists;   /* On the server. */
    bool is_stale; /* It must be written again once the write under way has ended. */
} Record;

struct Recorder {
    Client *client;
    Table records;
    GQueue waiting, in_flight, at_rest; /* The last has the least recently used first. */
    size_t backlog;                     /* The bytes of those that wait. */
    EventLimits *limits;
    Timer *resume, *sweep;
    Duration back_off;
    Instant last_first;
    size_t n_dropped;
    int last_refusal;
    Arena scratch;
};

static size_t weight(const Record *record)
{
    return sizeof *record + record->event.size;
}

static void move_to(Record *record, GQueue *queue)
{
    Recorder *recorder = record->recorder;
    if (record->queue == &recorder->waiting)
        recorder->backlog -= weight(record);
    if (record->queue)
        g_queue_unlink(record->queue, &record->link);
    record->queue = queue;
    if (!queue)
        return;
    g_queue_push_tail_link(queue, &record->link);
    if (queue == &recorder->waiting)
        recorder->backlog += weight(record);
}

static void record_free(void *entry)
{
    Record *record = entry;
    if (record->pending)
        client_cancel(record->recorder->client, record->pending);
    g_free(record->event.texts);
    g_free(record);
}

static void forget(Record *record)
{
    move_to(record, NULL);
    table_remove(&record->recorder->records, record->key, record);
    record_free(record);
}

static void put_to_rest(Record *record)
{
    Recorder *recorder = record->recorder;
    move_to(record, &recorder->at_rest);
    if (recorder->at_rest.length > MOST_AT_REST)
        forget(recorder->at_rest.head->data);
    if (!timer_is_started(recorder->sweep))
        timer_start(recorder->sweep, SWEEP_PERIOD);
}

static void on_written(void *context, const Answer *answer);

static void write_some(void *context)
{
    Recorder *recorder = context;
    /* While the server fails, one event at a time finds out whether it is back. */
    size_t most = timer_is_started(recorder->resume) ? 0 : recorder->back_off ? 1 : MOST_IN_FLIGHT;
    for (Record *record; recorder->in_flight.length < most && (record = g_queue_peek_head(&recorder->waiting));) {
        arena_reset(&recorder->scratch);
        Call call = (record->exists ? event_repetition : event_creation)(&recorder->scratch, &record->event);
        record->is_stale = false;
        record->written = record->event.last;
        record->written_count = record->event.count;
        record->pending = client_call(recorder->client, &call, on_written, record);
        move_to(record, &recorder->in_flight);
    }
    if (recorder->n_dropped && !recorder->waiting.head) {
        log_warning("dropped events that came faster than they could be written", "count",
                    LOG_NUMBER((int64_t)recorder->n_dropped));
        recorder->n_dropped = 0;
    }
}

static void give_up(Record *record, const Answer *answer)
{
    Recorder *recorder = record->recorder;
    bool namespace_is_going = answer->status == 404 ||
                              value_find(value_at(answer->object, "details.causes"), "reason", "NamespaceTerminating");
    if (!namespace_is_going && answer->status != recorder->last_refusal) {
        log_warning("cannot write events", "cause", answer->message);
        recorder->last_refusal = answer->status;
    }
    forget(record);
}

static void on_written(void *context, const Answer *answer)
{
    Record *record = context;
    Recorder *recorder = record->recorder;
    record->pending = NULL;
    bool may_pass = answer->status == 0 || answer->status == 429 || answer->status >= 500;
    /* It was created by a try whose answer was lost; or it has expired, or was deleted. */
    bool guessed_wrong = answer->status == (record->exists ? 404 : 409);
    if (!may_pass)
        recorder->back_off = 0;
    else if (!timer_is_started(recorder->resume))
        timer_start(recorder->resume, back_off(&recorder->back_off));
    if (answer_is_ok(answer) || (guessed_wrong && !record->exists && record->event.count == 1)) {
        record->exists = true;
        record->n_failures = 0;
        if (record->is_stale)
            move_to(record, &recorder->waiting);
        else
            put_to_rest(record);
    } else if ((may_pass || guessed_wrong) && ++record->n_failures < MOST_TRIES) {
        record->exists ^= guessed_wrong;
        move_to(record, &recorder->waiting);
    } else {
        give_up(record, answer);
    }
    write_some(recorder);
}

static void sweep(void *context)
{
    Recorder *recorder = context;
    Instant now = loop_now();
    for (GList *link = recorder->at_rest.head, *next; link; link = next) {
        Record *record = link->data;
        next = link->next;
        if (!record->event.is_series)
            continue;
        bool has_ended = now - record->event.last >= SERIES_END;
        if (record->event.count > record->written_count && (has_ended || now - record->written >= SERIES_REFRESH))
            move_to(record, &recorder->waiting);
        else if (has_ended)
            forget(record);
    }
    if (recorder->at_rest.head)
        timer_start(recorder->sweep, SWEEP_PERIOD);
    write_some(recorder);
}

static uint64_t hash_text(uint64_t state, const char *text)
{
    return hash_mix(hash_mix(state, 1), text ? hash_bytes(text, strlen(text)) : 0);
}

static uint64_t hash_object(uint64_t state, const Regarding *object)
{
    state = hash_pointer(state, object->resource);
    return hash_text(hash_text(hash_text(state, object->namespace), object->name), object->uid);
}

static bool has_same_hash(G_GNUC_UNUSED const void *record, G_GNUC_UNUSED const void *key)
{
    return true;
}

static Record *record_for(Recorder *recorder, uint64_t key)
{
    Record *record = table_find(&recorder->records, key, has_same_hash, NULL);
    if (record)
        return record;
    if (recorder->backlog >= LARGEST_BACKLOG) {
        recorder->n_dropped++;
        return NULL;
    }
    record = g_new(Record, 1);
    recorder->last_first = MAX(loop_now(), recorder->last_first + 1);
    *record = (Record){.event.first = recorder->last_first, .recorder = recorder, .key = key, .link.data = record};
    table_add(&recorder->records, key, record);
    return record;
}

static void reword(Record *record, const Event *event, const char *note)
{
    Recorder *recorder = record->recorder;
    size_t old_weight = weight(record);
    event_pack(&record->event, event, note);
    if (record->queue == &recorder->waiting)
        recorder->backlog += weight(record) - old_weight;
}

static void count_one(Record *record, bool tells_server)
{
    Recorder *recorder = record->recorder;
    record->event.count += record->event.count < INT32_MAX;
    record->event.last = MAX(loop_now(), record->event.first);
    if (record->pending)
        record->is_stale |= tells_server;
    else if (record->queue != &recorder->waiting)
        move_to(record, tells_server ? &recorder->waiting : &recorder->at_rest);
    write_some(recorder);
}

void recorder_add(Recorder *recorder, const Event *event)
{
    const char *note = event->note ? event->note : "";
    uint64_t subject =
        hash_object(hash_text(hash_text(event->is_warning, event->source), event->host), &event->regarding);
    uint64_t topic = hash_text(hash_text(subject, event->reason), event->action);
    uint64_t key = hash_text(hash_text(event->related ? hash_object(topic, event->related) : topic, note),
                             event->regarding.field_path);
    Duration now = loop_uptime();
    bool is_combined = !event->action && event_limits_combine(recorder->limits, topic, hash_text(0, note), now);
    bool is_allowed = event->action || event_limits_allow(recorder->limits, subject, now);
    if (is_combined)
        key = topic;
    /* A repeat that is over the limit is still counted, and the next write says so. */
    Record *record = is_allowed ? record_for(recorder, key) : table_find(&recorder->records, key, has_same_hash, NULL);
    if (!record)
        return;
    g_autofree char *combined = is_combined ? g_strconcat("(combined from similar events): ", note, NULL) : NULL;
    if (combined || !record->event.texts)
        reword(record, event, combined ? combined : note);
    count_one(record, event->action ? record->event.count < 2 : is_allowed);
}

bool recorder_is_idle(const Recorder *recorder)
{
    return !recorder->waiting.head && !recorder->in_flight.head;
}

Recorder *recorder_new(Client *client)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .client = client,
        .limits = event_limits_new(),
        .resume = timer_new(client_loop(client), write_some, recorder),
        .sweep = timer_new(client_loop(client), sweep, recorder),
        .last_refusal = -1,
    };
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    table_clear(&recorder->records, record_free);
    timer_free(recorder->resume);
    timer_free(recorder->sweep);
    g_free(recorder->limits);
    arena_clear(&recorder->scratch);
    g_free(recorder);
}
