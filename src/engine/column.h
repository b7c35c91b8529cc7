/* Keeps the columns of resources. */
#pragma once
#include "engine/cluster.h"

/* Makes those of cpu, memory and pods, pinned, for a cluster that has no nodes yet. */
void columns_begin(Cluster *cluster);

Column *column_get(Cluster *cluster, Symbol resource);

/* After host's node came, changed or went. */
void columns_read_node(Cluster *cluster, const Host *host);

/* Has the processor fetch what counting a pod on this node will need. */
void columns_expect_pod(const Cluster *cluster, size_t slot);

/* sign is 1 for a pod that joins the node, -1 for one that leaves. */
void columns_count_pod(Cluster *cluster, size_t slot, const PodSpec *spec, int sign);

/* Brings the estimates up to date. Only a pass over all nodes reads them, and most decisions make none. */
void columns_estimate(Cluster *cluster, Arena *arena);

static inline int64_t amount_of(Amounts amounts, Symbol name)
{
    SPAN_EACH (amount, amounts) {
        if (amount->name == name)
            return amount->value;
    }
    return 0;
}

/* What one pod takes of a column. */
static inline int64_t column_request(const Cluster *cluster, const Column *column, const PodSpec *spec)
{
    return column == cluster->pod_count ? 1 : amount_of(spec->requests, column->name);
}

/* The column with a request added. With is_padded, it counts the pods' scored amounts. */
Load column_load(const Column *column, int64_t request, bool is_padded);

static inline int64_t column_room(const Column *column, size_t slot)
{
    return column->allocatable[slot] - column->requested[slot];
}

static inline Point columns_point(const Cluster *cluster, size_t slot)
{
    const Column *cpu = cluster->cpu, *memory = cluster->memory;
    return (Point){
        .allocatable = {cpu->allocatable[slot], memory->allocatable[slot]},
        .requested = {cpu->requested[slot], memory->requested[slot]},
        .scored = {cpu->scored[slot], memory->scored[slot]},
    };
}

/* Keeps the nodes that have room for a request above 0. */
void column_keep_fitting(const Cluster *cluster, Column *column, int64_t request, Bitset nodes, Arena *arena);

/* Whether the kernels can score these loads. */
bool column_suits_kernels(const Column *column, int64_t request);
