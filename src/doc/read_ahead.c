/* The reading side writes what it finds, objects and faults alike, into batches of records. The taking side turns them
 * back into trees. A record is a fraction of its tree, so little memory passes between the cores. */
#include "doc/read_ahead.h"

#include "base/side_thread.h"
#include "doc/input_limits.h"
#include "doc/packed.h"
#include "doc/stencils.h"

enum { BATCH_SIZE = 60 << 10, BATCH_ROOM = 64 << 10, MOST_WAITING = 8 * MEBIBYTE };

typedef enum { RECORD_FILLING, RECORD_PACKED, RECORD_ERROR, RECORD_WARNING } RecordType;

/* size bytes follow it. */
typedef struct {
    RecordType type;
    uint32_t line;
    size_t size;
    Form *form;
} Record;

/* Between the threads. */
typedef struct {
    GMutex lock;
    GCond changed;
    GQueue batches;
    size_t size;
    bool is_ended, is_abandoned;
} Channel;

typedef struct {
    const ReadAheadOptions *options;
    Faults *faults;
    Arena arena;
    bool is_stopped;
} Taker;

typedef struct {
    ByteSource source;
    Stencils *stencils;
    Faults faults; /* Those that are not yet in a batch. */
    Arena arena;
    GString *batch;
    bool is_stopped, is_sound;
    Channel *channel; /* NULL without a thread. */
    Taker *taker;
} Giver;

/* Waits for room. Returns false once no more is wanted. */
static bool channel_send(Channel *channel, GString *batch)
{
    g_mutex_lock(&channel->lock);
    while (channel->size > MOST_WAITING && !channel->is_abandoned)
        g_cond_wait(&channel->changed, &channel->lock);
    channel->size += batch->len;
    g_queue_push_tail(&channel->batches, batch);
    bool is_wanted = !channel->is_abandoned;
    g_cond_signal(&channel->changed);
    g_mutex_unlock(&channel->lock);
    return is_wanted;
}

/* NULL after the last. */
static GString *channel_receive(Channel *channel)
{
    g_mutex_lock(&channel->lock);
    while (channel->batches.length == 0 && !channel->is_ended)
        g_cond_wait(&channel->changed, &channel->lock);
    GString *batch = g_queue_pop_head(&channel->batches);
    channel->size -= batch ? batch->len : 0;
    g_cond_signal(&channel->changed);
    g_mutex_unlock(&channel->lock);
    return batch;
}

static void channel_raise(Channel *channel, bool *flag)
{
    g_mutex_lock(&channel->lock);
    *flag = true;
    g_cond_signal(&channel->changed);
    g_mutex_unlock(&channel->lock);
}

static void take_object(Taker *taker, Value *object)
{
    const ReadAheadOptions *options = taker->options;
    taker->is_stopped = !options->sink(options->context, object, &taker->arena);
    taker->faults->kind = taker->faults->namespace = taker->faults->name = NULL;
    *options->likeness = (Likeness){0};
    arena_reset(&taker->arena);
}

static void take_filling(Taker *taker, const Filling *filling)
{
    const LookalikeSink *shortcut = &taker->options->shortcut;
    const Lookalike lookalike = {filling->form->note, filling->line, filling->entries};
    if (shortcut->take && lookalike.note && shortcut->take(shortcut->context, &lookalike, &taker->arena))
        arena_reset(&taker->arena);
    else
        take_object(taker, form_fill(&taker->arena, filling, taker->options->likeness));
}

static void take_record(Taker *taker, const Record *record, const char *content)
{
    Arena *arena = &taker->arena;
    switch (record->type) {
    case RECORD_FILLING:
        take_filling(taker, &(Filling){record->form, record->line, {content, record->size}});
        break;
    case RECORD_PACKED:
        take_object(taker, packed_open_at(arena, (Packed){(const uint8_t *)content, record->size}, record->line));
        break;
    case RECORD_ERROR:
        fault_error_at_line(taker->faults, record->line, "%.*s", (int)record->size, content);
        break;
    case RECORD_WARNING:
        fault_warning_at_line(taker->faults, record->line, "%.*s", (int)record->size, content);
    }
}

/* Frees the batch. Returns false once the sink has stopped the reading. */
static bool take_batch(Taker *taker, GString *batch)
{
    for (const char *at = batch->str, *end = at + batch->len; at < end && !taker->is_stopped;) {
        Record record;
        memcpy(&record, at, sizeof record);
        take_record(taker, &record, at + sizeof record);
        at += sizeof record + record.size;
    }
    g_string_free(batch, true);
    return !taker->is_stopped;
}

static void give_batch(Giver *giver)
{
    GString *batch = g_steal_pointer(&giver->batch);
    if (batch)
        giver->is_stopped = !(giver->channel ? channel_send(giver->channel, batch) : take_batch(giver->taker, batch));
}

static void give(Giver *giver, Record record, const void *content)
{
    if (!giver->batch)
        giver->batch = g_string_sized_new(BATCH_ROOM - 1);
    size_t used = giver->batch->len;
    g_string_set_size(giver->batch, used + sizeof record + record.size);
    memcpy(mempcpy(giver->batch->str + used, &record, sizeof record), content, record.size);
    if (giver->batch->len >= BATCH_SIZE)
        give_batch(giver);
}

/* Keeps the reader's faults in their places among those of the sink. */
static void give_faults(Giver *giver)
{
    Faults *faults = &giver->faults;
    if (faults->errors.n + faults->warnings.n == 0)
        return;
    SPAN_EACH (error, faults->errors)
        give(giver, (Record){RECORD_ERROR, error->line, strlen(error->message)}, error->message);
    SPAN_EACH (warning, faults->warnings)
        give(giver, (Record){RECORD_WARNING, warning->line, strlen(warning->message)}, warning->message);
    faults_clear(faults);
}

static bool give_object(void *context, Value *object, G_GNUC_UNUSED Arena *arena)
{
    Giver *giver = context;
    give_faults(giver);
    Packed packed = packed_with_lines(&giver->arena, object);
    give(giver, (Record){RECORD_PACKED, object->line, packed.size}, packed.bytes);
    arena_reset(&giver->arena);
    return !giver->is_stopped;
}

static bool give_filling(void *context, const Filling *filling)
{
    Giver *giver = context;
    give_faults(giver);
    give(giver, (Record){RECORD_FILLING, filling->line, filling->entries.size, filling->form}, filling->entries.data);
    return !giver->is_stopped;
}

static void *give_all(void *context)
{
    Giver *giver = context;
    ReaderSinks sinks = {give_object, give_filling, giver, giver->stencils};
    giver->is_sound = reader_read_into(giver->source, &sinks, &giver->faults);
    give_faults(giver);
    give_batch(giver);
    arena_clear(&giver->arena);
    if (giver->channel)
        channel_raise(giver->channel, &giver->channel->is_ended);
    return NULL;
}

/* Returns false, with nothing read, if there is no thread to be had. */
static bool read_on_thread(Giver *giver, Taker *taker)
{
    Channel channel = {0};
    g_mutex_init(&channel.lock);
    g_cond_init(&channel.changed);
    giver->channel = &channel;
    SideThread thread;
    bool has_thread = side_thread_start(&thread, give_all, giver);
    for (GString *batch; has_thread && (batch = channel_receive(&channel));) {
        if (!take_batch(taker, batch))
            channel_raise(&channel, &channel.is_abandoned);
    }
    if (has_thread)
        side_thread_join(&thread);
    giver->channel = NULL;
    g_cond_clear(&channel.changed);
    g_mutex_clear(&channel.lock);
    return has_thread;
}

bool read_ahead(ByteSource source, const ReadAheadOptions *options, Faults *faults)
{
    g_autoptr(Stencils) stencils = stencils_new();
    Taker taker = {options, faults};
    Giver giver = {source, stencils, .taker = &taker};
    if (!options->wants_thread || !read_on_thread(&giver, &taker))
        give_all(&giver);
    arena_clear(&taker.arena);
    return giver.is_sound && !taker.is_stopped;
}
