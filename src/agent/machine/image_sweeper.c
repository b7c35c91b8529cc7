#include "agent/machine/image_sweeper.h"

#include <stdlib.h>

#include "agent/cri/cri.h"
#include "net/log.h"

static const Duration call_timeout = 120 * INSTANT_SECOND;

/* Uptimes. */
typedef struct {
    Duration first_seen, last_used;
} History;

typedef struct {
    const char *id, *name;
    int64_t size;
    History history;
} Candidate;

struct ImageSweeper {
    GrpcChannel *runtime;
    const Agent *agent;
    Duration least_age;
    GHashTable *histories; /* By id. NULL before the first list. */

    /* Of the sweep under way. */
    GrpcCall *call;
    Arena arena;
    SPAN(const char *) references; /* To images that must stay: ids, or names as a pod may write them. */
    SPAN(Candidate) candidates;    /* The next to go is the last. */
    int64_t wanted, freed;
    SweepHandler *on_done;
    void *context;
};

ImageSweeper *image_sweeper_new(GrpcChannel *runtime, const Agent *agent, Duration least_age)
{
    ImageSweeper *sweeper = g_new(ImageSweeper, 1);
    *sweeper = (ImageSweeper){runtime, agent, least_age};
    return sweeper;
}

void image_sweeper_free(ImageSweeper *sweeper)
{
    if (!sweeper)
        return;
    grpc_cancel(sweeper->call);
    g_clear_pointer(&sweeper->histories, g_hash_table_unref);
    arena_clear(&sweeper->arena);
    g_free(sweeper);
}

static void finish(ImageSweeper *sweeper)
{
    sweeper->call = NULL;
    arena_clear(&sweeper->arena);
    sweeper->on_done(sweeper->context, sweeper->freed);
}

static bool ends_in_failure(ImageSweeper *sweeper, const GrpcResult *result)
{
    if (result->code == GRPC_OK)
        return false;
    log_debug("cannot look for unused images", "error", result->message);
    finish(sweeper);
    return true;
}

static void on_removed(void *context, const GrpcResult *result);

static void remove_next(ImageSweeper *sweeper)
{
    if (sweeper->freed >= sweeper->wanted || sweeper->candidates.n == 0) {
        finish(sweeper);
        return;
    }
    Runtime__V1__ImageSpec image = RUNTIME__V1__IMAGE_SPEC__INIT;
    Runtime__V1__ImageRequest request = RUNTIME__V1__IMAGE_REQUEST__INIT;
    image.image = (char *)sweeper->candidates.items[sweeper->candidates.n - 1].id;
    request.image = &image;
    GrpcRequest call = {CRI_IMAGES("RemoveImage"), &request, &runtime__v1__empty__descriptor, call_timeout};
    sweeper->call = grpc_call(sweeper->runtime, &call, on_removed, sweeper);
}

static void on_removed(void *context, const GrpcResult *result)
{
    ImageSweeper *sweeper = context;
    const Candidate *image = &sweeper->candidates.items[--sweeper->candidates.n];
    if (result->code == GRPC_OK) {
        sweeper->freed += image->size;
        log_info("removed an unused image", "image", image->name, "bytes", LOG_NUMBER(image->size));
    } else {
        log_warning("cannot remove an unused image", "image", image->name, "error", result->message);
    }
    remove_next(sweeper);
}

/* A reference may leave out the start of a name. To spare an image too many does no harm. */
static bool has_name(char *const *names, size_t n, const char *reference)
{
    for (size_t i = 0; i < n; i++) {
        if (g_str_has_suffix(names[i], strchr(reference, '@') ?: reference))
            return true;
    }
    return false;
}

static bool is_in_use(const ImageSweeper *sweeper, const Runtime__V1__Image *image)
{
    SPAN_EACH (reference, sweeper->references) {
        if (has_name(&image->id, 1, *reference) || has_name(image->repo_tags, image->n_repo_tags, *reference) ||
            has_name(image->repo_digests, image->n_repo_digests, *reference))
            return true;
    }
    return image->pinned;
}

static bool has_digest_beside(const Runtime__V1__Image *image, const char *tag)
{
    const char *colon = strrchr(tag, ':');
    g_autofree char *start = g_strdup_printf("%.*s@", (int)(colon ? colon - tag : (ptrdiff_t)strlen(tag)), tag);
    for (size_t i = 0; i < image->n_repo_digests; i++) {
        if (g_str_has_prefix(image->repo_digests[i], start))
            return true;
    }
    return false;
}

/* A pull records the repository's digest beside each tag. Loading an archive records none, or one under a name that
 * containerd makes up. */
static bool was_pulled(const Runtime__V1__Image *image)
{
    for (size_t i = 0; i < image->n_repo_tags; i++) {
        if (!has_digest_beside(image, image->repo_tags[i]))
            return false;
    }
    for (size_t i = 0; i < image->n_repo_digests; i++) {
        g_autofree char *last = g_path_get_basename(image->repo_digests[i]);
        if (g_str_has_prefix(last, "import-"))
            return false;
    }
    return image->n_repo_digests > 0;
}

static int compare_worth(const void *a, const void *b)
{
    const History *first = &((const Candidate *)a)->history, *second = &((const Candidate *)b)->history;
    Duration lead = (second->last_used - first->last_used) ?: second->first_seen - first->first_seen;
    return (lead > 0) - (lead < 0);
}

static void consider(ImageSweeper *sweeper, const Runtime__V1__Image *image, GHashTable *histories, Duration now)
{
    Arena *arena = &sweeper->arena;
    const History *known = sweeper->histories ? g_hash_table_lookup(sweeper->histories, image->id) : NULL;
    /* One that was there before the agent counts as old. */
    History history = known ? *known : (History){sweeper->histories ? now : now - sweeper->least_age};
    if (is_in_use(sweeper, image))
        history.last_used = now;
    else if (was_pulled(image) && now - history.first_seen >= sweeper->least_age)
        span_append(arena, sweeper->candidates,
                    (Candidate){arena_strdup(arena, image->id),
                                arena_strdup(arena, image->n_repo_tags ? image->repo_tags[0] : image->repo_digests[0]),
                                (int64_t)image->size, history});
    g_hash_table_insert(histories, g_strdup(image->id), g_memdup2(&history, sizeof history));
}

static void on_images(void *context, const GrpcResult *result)
{
    ImageSweeper *sweeper = context;
    if (ends_in_failure(sweeper, result))
        return;
    ActivePods pods = agent_active_pods(sweeper->agent, &sweeper->arena);
    SPAN_EACH (pod, pods) {
        SPAN_EACH (image, (*pod)->spec->images)
            span_append(&sweeper->arena, sweeper->references, *image);
    }
    const Runtime__V1__ListImagesResponse *list = result->answer;
    GHashTable *histories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Duration now = loop_uptime();
    for (size_t i = 0; i < list->n_images; i++)
        consider(sweeper, list->images[i], histories, now);
    g_clear_pointer(&sweeper->histories, g_hash_table_unref);
    sweeper->histories = histories;
    if (sweeper->candidates.n > 1)
        qsort(sweeper->candidates.items, sweeper->candidates.n, sizeof(Candidate), compare_worth);
    remove_next(sweeper);
}

static void list_all(ImageSweeper *sweeper, const char *method, const ProtobufCMessageDescriptor *answer,
                     GrpcHandler *on_end)
{
    Runtime__V1__Empty no_filter = RUNTIME__V1__EMPTY__INIT;
    sweeper->call =
        grpc_call(sweeper->runtime, &(GrpcRequest){method, &no_filter, answer, call_timeout}, on_end, sweeper);
}

/* Every container counts, whoever has made it, and whether it runs or not. */
static void on_containers(void *context, const GrpcResult *result)
{
    ImageSweeper *sweeper = context;
    if (ends_in_failure(sweeper, result))
        return;
    const Runtime__V1__ListContainersResponse *list = result->answer;
    for (size_t i = 0; i < list->n_containers; i++)
        span_append(&sweeper->arena, sweeper->references,
                    arena_strdup(&sweeper->arena, list->containers[i]->image_ref));
    list_all(sweeper, CRI_IMAGES("ListImages"), &runtime__v1__list_images_response__descriptor, on_images);
}

void image_sweep(ImageSweeper *sweeper, int64_t wanted, const char *sandbox_image, SweepHandler *on_done, void *context)
{
    *sweeper = (ImageSweeper){sweeper->runtime, sweeper->agent,     sweeper->least_age, sweeper->histories,
                              .wanted = wanted, .on_done = on_done, .context = context};
    if (sandbox_image)
        span_append(&sweeper->arena, sweeper->references, arena_strdup(&sweeper->arena, sandbox_image));
    list_all(sweeper, CRI_RUNTIME("ListContainers"), &runtime__v1__list_containers_response__descriptor, on_containers);
}
