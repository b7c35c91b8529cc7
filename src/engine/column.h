/* Keeps the columns of resources. */
#pragma once
#include "engine/cluster.h"

Column *column_get(Cluster *cluster, Symbol resource);

/* After host's node came, changed or went. */
void columns_read_node(Cluster *cluster, const Host *host);

/* sign is 1 for a pod that joins the node, -1 for one that leaves. */
void columns_count_pod(Cluster *cluster, size_t slot, const PodSpec *spec, int sign);

/* What one pod takes of a column. */
int64_t column_request(const Cluster *cluster, const Column *column, const PodSpec *spec);

/* The column with a request added. With is_padded, it counts the pods' scored amounts. */
Load column_load(const Column *column, int64_t request, bool is_padded);

/* Keeps the nodes that have room for a request above 0. */
void column_keep_fitting(const Cluster *cluster, Column *column, int64_t request, Bitset nodes, Arena *arena);

/* Whether the kernels can score these loads. */
bool column_suits_kernels(const Column *column, int64_t request);
