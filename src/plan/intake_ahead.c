/* The second thread reads drafts, which wait unchanged, and a catalog of its own. It never touches the table of symbols
 * or a count. Whichever thread is free does the next batch. */
#include "plan/intake_ahead.h"

#include "base/side_thread.h"
#include "plan/intake_digest.h"

enum { BATCH_SIZE = 32, N_BATCHES = 32, FEWEST_ENTRIES = 4 * BATCH_SIZE };

typedef struct {
    Arena arena;
    Digest digests[BATCH_SIZE]; /* Zero for an object that takes the long way. */
    bool is_ready;
} Batch;

struct Ahead {
    Entries entries; /* On the heap, in the order of their admission. */
    Catalog *policies;
    Request setting; /* For the digesters. */
    SideThread thread;

    GMutex lock;
    GCond changed;
    size_t n_begun, n_finished; /* Entries whose batch was begun, and those whose batch the intake is done with. */
    bool is_stopping;
    Batch batches[N_BATCHES];

    /* The intake's own. */
    size_t n_taken;
    Digester *digester;
};

static Batch *batch_of(Ahead *ahead, size_t index)
{
    return &ahead->batches[index / BATCH_SIZE % N_BATCHES];
}

/* With the lock held: does the next batch or, if there is none or no room for it, waits for a change. */
static void work_or_wait(Ahead *ahead, Digester *digester)
{
    size_t first = ahead->n_begun;
    if (first >= ahead->entries.n || first - ahead->n_finished == (size_t)N_BATCHES * BATCH_SIZE) {
        g_cond_wait(&ahead->changed, &ahead->lock);
        return;
    }
    ahead->n_begun += BATCH_SIZE;
    g_mutex_unlock(&ahead->lock);
    Batch *batch = batch_of(ahead, first);
    arena_reset(&batch->arena);
    for (size_t i = 0; i < MIN(BATCH_SIZE, ahead->entries.n - first); i++)
        batch->digests[i] = digester_digest(digester, ahead->entries.items[first + i], &batch->arena);
    g_mutex_lock(&ahead->lock);
    batch->is_ready = true;
    g_cond_signal(&ahead->changed);
}

static void *work(void *context)
{
    Ahead *ahead = context;
    g_autoptr(Digester) digester = digester_new(&ahead->setting);
    g_mutex_lock(&ahead->lock);
    while (!ahead->is_stopping && ahead->n_begun < ahead->entries.n)
        work_or_wait(ahead, digester);
    g_mutex_unlock(&ahead->lock);
    return NULL;
}

static void copy_policies(Ahead *ahead, const Catalog *catalog)
{
    ahead->setting.catalog = ahead->policies = catalog_new();
    ahead->setting.names = g_hash_table_new(g_str_hash, g_str_equal);
    for (Kind kind = 0; kind <= LAST_KIND_OF_POLICY; kind++) {
        CATALOG_EACH (Object, object, catalog_all(catalog, kind)) {
            object_unref(catalog_put(ahead->policies, object));
            g_hash_table_add(ahead->setting.names, (char *)object->name);
            g_hash_table_add(ahead->setting.names, (char *)object->namespace);
        }
    }
}

static void free_ahead(Ahead *ahead)
{
    g_cond_clear(&ahead->changed);
    g_mutex_clear(&ahead->lock);
    for (size_t i = 0; i < N_BATCHES; i++)
        arena_clear(&ahead->batches[i].arena);
    digester_free(ahead->digester);
    g_hash_table_unref(ahead->setting.names);
    catalog_free(ahead->policies);
    g_free(ahead->entries.items);
    g_free(ahead);
}

Ahead *intake_ahead_start(const Intake *intake)
{
    if (intake->unlike_nodes.n + intake->unlike_pods.n < FEWEST_ENTRIES)
        return NULL;
    Ahead *ahead = g_new0(Ahead, 1);
    SPAN_EACH (node, intake->unlike_nodes)
        span_push(ahead->entries, *node);
    SPAN_EACH (pod, intake->unlike_pods)
        span_push(ahead->entries, *pod);
    ahead->setting = (Request){.now = intake_now(intake), .keeps_status = true};
    copy_policies(ahead, intake->catalog);
    ahead->digester = digester_new(&ahead->setting);
    g_mutex_init(&ahead->lock);
    g_cond_init(&ahead->changed);
    if (side_thread_start(&ahead->thread, work, ahead))
        return ahead;
    free_ahead(ahead);
    return NULL;
}

void intake_ahead_stop(Ahead *ahead)
{
    if (!ahead)
        return;
    g_mutex_lock(&ahead->lock);
    ahead->is_stopping = true;
    g_cond_signal(&ahead->changed);
    g_mutex_unlock(&ahead->lock);
    side_thread_join(&ahead->thread);
    free_ahead(ahead);
}

static void await_batch(Ahead *ahead, size_t first)
{
    g_mutex_lock(&ahead->lock);
    if (first > 0)
        batch_of(ahead, first - 1)->is_ready = false;
    ahead->n_finished = first;
    g_cond_signal(&ahead->changed);
    while (!batch_of(ahead, first)->is_ready)
        work_or_wait(ahead, ahead->digester);
    g_mutex_unlock(&ahead->lock);
}

const Digest *intake_ahead_take(Ahead *ahead, const Entry *entry)
{
    if (!ahead || ahead->n_taken == ahead->entries.n || ahead->entries.items[ahead->n_taken] != entry)
        return NULL;
    size_t index = ahead->n_taken++;
    if (index % BATCH_SIZE == 0)
        await_batch(ahead, index);
    const Digest *found = &batch_of(ahead, index)->digests[index % BATCH_SIZE];
    return found->pod.essence.bytes || found->node.bytes ? found : NULL;
}
