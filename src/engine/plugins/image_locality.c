/* ImageLocality favours nodes that already have the pod's images: the larger and the more widespread, the more. */
#include "engine/plugin.h"

#define LEAST_BYTES (INT64_C(23) << 20)
#define MOST_BYTES_PER_CONTAINER (INT64_C(1000) << 20)

typedef struct {
    const Group *nodes;
    int64_t worth;
} Image;

typedef SPAN(Image) Images;

static const void *study(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Images images = {0};
    SPAN_EACH (name, cycle->spec->images) {
        const Group *nodes = groups_find(&cluster->image_groups, (GroupKey){.name = *name});
        if (!nodes)
            continue;
        /* Discounting a rare image keeps pods from piling onto the few nodes that have it. */
        double share = (double)nodes->slots.n / (double)cluster->n_nodes;
        span_append(cycle->lasting, images, (Image){nodes, (int64_t)CLAMP((double)nodes->datum * share, 0, 0x1p53)});
    }
    return images.n ? arena_copy(cycle->lasting, &images, sizeof images) : NULL;
}

static int64_t score_of(const Cycle *cycle, int64_t bytes)
{
    int64_t most = MOST_BYTES_PER_CONTAINER * (int64_t)cycle->spec->images.n;
    return 100 * (CLAMP(bytes, LEAST_BYTES, most) - LEAST_BYTES) / (most - LEAST_BYTES);
}

static bool has_image(const Node *node, Symbol name)
{
    SPAN_EACH (image, node->images) {
        if (image->name == name)
            return true;
    }
    return false;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    int64_t bytes = 0;
    SPAN_EACH (image, *(const Images *)state)
        bytes += has_image(host->node, image->nodes->key.name) ? image->worth : 0;
    return score_of(cycle, bytes);
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    const Images *images = state;
    int64_t *bytes = arena_new(cycle->arena, int64_t, cycle->cluster->width);
    SPAN_EACH (image, *images) {
        SPAN_EACH (slot, image->nodes->slots)
            bytes[*slot] += image->worth;
    }
    SPAN_EACH (image, *images) {
        SPAN_EACH (slot, image->nodes->slots) {
            column[*slot] += factor * (int32_t)score_of(cycle, bytes[*slot]);
            bytes[*slot] = 0; /* The next image may be on this node too. */
        }
    }
    return true;
}

static void part_by_score(Cycle *cycle, const void *state, Partition *nodes)
{
    SPAN_EACH (image, *(const Images *)state)
        partition_by_group(nodes, image->nodes);
}

const Plugin image_locality_plugin = {
    .basis = BASIS_NODE,
    .study_score = study,
    .score = score,
    .score_all = score_all,
    .part_by_score = part_by_score,
};
