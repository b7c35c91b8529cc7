#include "agent/machine/metering.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/cri/cri.h"
#include "net/chore.h"
#include "net/log.h"

/* Each level of a tree holds a descriptor. */
enum { DEEPEST = 512, BLOCK_SIZE = 512 };

typedef struct {
    const char *path;
    int64_t *bytes, *inodes; /* To add to. */
} Tree;

typedef struct {
    const char *container_id;
    int64_t *processes;
} Headcount;

struct Metering {
    MeteringSite site;
    MeteringExtent extent;
    MeteringHandler *on_done;
    void *context;
    Arena arena;
    PodUses uses;
    GrpcCall *call;
    /* While the thread runs, it alone touches these, and the numbers that they point at. */
    SPAN(Tree) trees;
    SPAN(Headcount) headcounts;
    Chore *chore;
};

/* In the thread. */

typedef struct {
    const atomic_bool *must_stop;
    const Tree *tree;
    dev_t device;
    GHashTable *linked; /* The inodes with several names that are counted already. */
} Walk;

/* It follows no link and leaves no file system, whatever a container does to the tree meanwhile. */
static void walk_entry(Walk *walk, int parent, const char *name, int depth)
{
    struct stat entry;
    if (fstatat(parent, name, &entry, AT_SYMLINK_NOFOLLOW) != 0 || (depth > 0 && entry.st_dev != walk->device))
        return;
    walk->device = entry.st_dev;
    if (!S_ISDIR(entry.st_mode) && entry.st_nlink > 1 &&
        !g_hash_table_add(walk->linked, GSIZE_TO_POINTER(entry.st_ino)))
        return;
    *walk->tree->bytes += entry.st_blocks * BLOCK_SIZE;
    ++*walk->tree->inodes;
    if (!S_ISDIR(entry.st_mode) || depth == DEEPEST)
        return;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    for (const struct dirent *child; folder && !*walk->must_stop && (child = readdir(folder));) {
        if (!g_str_equal(child->d_name, ".") && !g_str_equal(child->d_name, ".."))
            walk_entry(walk, fd, child->d_name, depth + 1);
    }
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
}

static char *read_of_process(const char *pid, const char *name)
{
    g_autofree char *path = g_build_filename("/proc", pid, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* A container's id is in the path of its cgroup, by either driver. Each thread takes a process id. */
static void count_process(const Metering *metering, const char *pid)
{
    g_autofree char *cgroups = read_of_process(pid, "cgroup");
    SPAN_EACH (headcount, metering->headcounts) {
        if (!cgroups || !strstr(cgroups, headcount->container_id))
            continue;
        g_autofree char *status = read_of_process(pid, "status");
        const char *threads = status ? strstr(status, "\nThreads:") : NULL;
        *headcount->processes += threads ? strtoll(threads + strlen("\nThreads:"), NULL, 10) : 0;
    }
}

static void measure(void *job, const atomic_bool *must_stop)
{
    const Metering *metering = job;
    SPAN_EACH (tree, metering->trees) {
        g_autoptr(GHashTable) linked = g_hash_table_new(NULL, NULL);
        walk_entry(&(Walk){must_stop, tree, .linked = linked}, AT_FDCWD, tree->path, 0);
    }
    g_autoptr(GDir) processes = metering->headcounts.n > 0 ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name; processes && !*must_stop && (name = g_dir_read_name(processes));) {
        if (g_ascii_isdigit(*name))
            count_process(metering, name);
    }
}

/* On the loop. */

static void on_measured(void *job)
{
    Metering *metering = job;
    metering->on_done(metering->context, &metering->uses);
}

static void plan_trees(Metering *metering, PodUse *use)
{
    Arena *arena = &metering->arena;
    const Object *pod = &use->pod->meta;
    g_autofree char *logs = setup_log_folder(metering->site.pod_logs_dir, pod->namespace, pod->name, pod->uid);
    g_autofree char *empty_dirs = setup_empty_dirs_folder(metering->site.root_dir, pod->uid);
    VALUE_EACH (volume, value_get(packed_open(arena, use->pod->spec->document), "volumes")) {
        if (value_get(volume, "emptyDir") && !*value_text_at(volume, "emptyDir.medium"))
            span_append(arena, use->volumes, (VolumeUse){value_text_at(volume, "name")});
    }
    SPAN_EACH (volume, use->volumes)
        span_append(arena, metering->trees,
                    (Tree){arena_printf(arena, "%s/%s", empty_dirs, volume->name), &volume->bytes, &use->inodes});
    SPAN_EACH (container, use->containers)
        span_append(arena, metering->trees,
                    (Tree){arena_printf(arena, "%s/%s", logs, container->name), &container->bytes, &use->inodes});
}

static PodUse *owner_of(const Metering *metering, const Runtime__V1__ContainerAttributes *container)
{
    for (size_t i = 0; i < container->n_labels; i++) {
        if (!g_str_equal(container->labels[i]->key, CRI_LABEL_POD_UID))
            continue;
        SPAN_EACH (use, metering->uses) {
            if (g_str_equal(use->pod->meta.uid, container->labels[i]->value))
                return use;
        }
    }
    return NULL;
}

static ContainerUse *container_named(Arena *arena, PodUse *use, const char *name)
{
    SPAN_EACH (container, use->containers) {
        if (g_str_equal(container->name, name))
            return container;
    }
    span_append(arena, use->containers, (ContainerUse){arena_strdup(arena, name)});
    return &use->containers.items[use->containers.n - 1];
}

static int64_t number_of(const Runtime__V1__UInt64Value *number)
{
    return number ? (int64_t)MIN(number->value, (uint64_t)1 << 56) : 0;
}

static void take_stats(Metering *metering, const Runtime__V1__ContainerStats *stats)
{
    PodUse *use = stats->attributes && stats->attributes->metadata ? owner_of(metering, stats->attributes) : NULL;
    /* A container that has exited has no memory. Its layer is not held against the one that has replaced it. */
    if (!use || !stats->memory)
        return;
    ContainerUse *container = container_named(&metering->arena, use, stats->attributes->metadata->name);
    use->is_measured = true;
    container->memory += number_of(stats->memory->working_set_bytes);
    if (stats->writable_layer) {
        container->bytes += number_of(stats->writable_layer->used_bytes);
        use->inodes += number_of(stats->writable_layer->inodes_used);
    }
    if (metering->extent & METERING_PROCESSES)
        span_append(&metering->arena, metering->headcounts,
                    (Headcount){arena_strdup(&metering->arena, stats->attributes->id), &use->processes});
}

static void on_stats(void *context, const GrpcResult *result)
{
    Metering *metering = context;
    const Runtime__V1__ListContainerStatsResponse *list = result->answer;
    metering->call = NULL;
    if (result->code != GRPC_OK) {
        log_warning("cannot measure the pods", "error", result->message);
        metering->on_done(metering->context, NULL);
        return;
    }
    for (size_t i = 0; i < list->n_stats; i++)
        take_stats(metering, list->stats[i]);
    SPAN_EACH (use, metering->uses) {
        if (metering->extent & METERING_DISK)
            plan_trees(metering, use);
    }
    if (metering->extent)
        metering->chore = chore_start(metering->site.loop, measure, on_measured, metering);
    else
        on_measured(metering);
}

Metering *metering_start(const MeteringSite *site, ActivePods pods, MeteringExtent extent, MeteringHandler *on_done,
                         void *context)
{
    Metering *metering = g_new(Metering, 1);
    *metering = (Metering){*site, extent, on_done, context};
    SPAN_EACH (pod, pods)
        span_append(&metering->arena, metering->uses, (PodUse){pod_ref(*pod)});
    Runtime__V1__KeyValue label = RUNTIME__V1__KEY_VALUE__INIT;
    Runtime__V1__ContainerStatsFilter filter = RUNTIME__V1__CONTAINER_STATS_FILTER__INIT;
    Runtime__V1__ListContainerStatsRequest request = RUNTIME__V1__LIST_CONTAINER_STATS_REQUEST__INIT;
    label.key = CRI_LABEL_NODE;
    label.value = (char *)site->node_name;
    filter.n_label_selector = 1;
    filter.label_selector = (Runtime__V1__KeyValue *[]){&label};
    request.filter = &filter;
    GrpcRequest call = {CRI_RUNTIME("ListContainerStats"), &request,
                        &runtime__v1__list_container_stats_response__descriptor, 30 * INSTANT_SECOND};
    metering->call = grpc_call(site->runtime, &call, on_stats, metering);
    return metering;
}

void metering_free(Metering *metering)
{
    if (!metering)
        return;
    grpc_cancel(metering->call);
    chore_free(metering->chore);
    SPAN_EACH (use, metering->uses)
        pod_unref(use->pod);
    arena_clear(&metering->arena);
    g_free(metering);
}
