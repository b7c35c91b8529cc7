/* Counts nodes by their reasons, and words the result as kube-scheduler does. */
#pragma once
#include "engine/plugin.h"

typedef struct {
    const char *text;
    Symbol subject;
    size_t count;
} Bar;

typedef SPAN(Bar) Histogram;

/* text is one of a few constants, told apart by address. */
void histogram_add(Histogram *histogram, const char *text, Symbol subject, size_t count, Arena *arena);

/* Adds count nodes with the cycle's findings. */
void histogram_add_findings(Histogram *histogram, const Cycle *cycle, size_t count);

/* "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable." */
const char *histogram_format(const Histogram *histogram, size_t n_nodes, Arena *arena);
