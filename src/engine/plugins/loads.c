#include "engine/plugins/loads.h"

#include "engine/column.h"

Loads *loads_new(Cycle *cycle, size_t capacity)
{
    Loads *loads = arena_take(cycle->lasting, sizeof *loads);
    *loads = (Loads){.items = arena_take(cycle->lasting, capacity * sizeof(Load))};
    return loads;
}

void loads_add(Cycle *cycle, Loads *loads, Symbol resource, int32_t weight, bool is_padded)
{
    Cluster *cluster = cycle->cluster;
    const Column *column;
    int64_t request = amount_of(cycle->spec->requests, resource);
    if (resource == cluster->cpu->name) {
        column = cluster->cpu;
        request = is_padded ? cycle->spec->scored_when_placing.cpu : request;
    } else if (resource == cluster->memory->name) {
        column = cluster->memory;
        request = is_padded ? cycle->spec->scored_when_placing.memory : request;
    } else if (g_str_equal(resource, "ephemeral-storage") || (request != 0 && resource_is_scalar(resource))) {
        column = column_get(cluster, resource);
    } else {
        return;
    }
    Load *load = span_next(*loads);
    *load = column_load(column, request, is_padded);
    load->weight = weight;
    loads->beyond_kernels |= !column_suits_kernels(column, request);
}

Axis loads_axis(const Cluster *cluster, const Load *load)
{
    if (load->allocatable == cluster->cpu->allocatable)
        return AXIS_CPU;
    return load->allocatable == cluster->memory->allocatable ? AXIS_MEMORY : AXES;
}

bool loads_suit_tree(const Cluster *cluster, const Loads *loads)
{
    SPAN_EACH (load, *loads) {
        if (loads_axis(cluster, load) == AXES)
            return false;
    }
    return !loads->beyond_kernels && loads->n <= AXES && !cluster->cpu->is_irregular && !cluster->memory->is_irregular;
}
