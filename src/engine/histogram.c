#include "engine/histogram.h"

void histogram_add(Histogram *histogram, const char *text, Symbol subject, size_t count, Arena *arena)
{
    SPAN_EACH (bar, *histogram) {
        if (bar->text == text && bar->subject == subject) {
            bar->count += count;
            return;
        }
    }
    if (count > 0)
        span_append(arena, *histogram, (Bar){text, subject, count});
}

void histogram_add_findings(Histogram *histogram, const Cycle *cycle, size_t count)
{
    SPAN_EACH (finding, cycle->findings)
        histogram_add(histogram, finding->reason->text, finding->subject, count, cycle->arena);
}

static int compare_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *histogram_format(const Histogram *histogram, size_t n_nodes, Arena *arena)
{
    char **parts = arena_new(arena, char *, histogram->n + 1);
    for (size_t i = 0; i < histogram->n; i++) {
        const Bar *bar = &histogram->items[i];
        parts[i] = arena_printf(arena, "%zu %s%s", bar->count, bar->text, bar->subject ? bar->subject : "");
    }
    qsort(parts, histogram->n, sizeof *parts, compare_text); /* As text, so 10 comes before 2. */
    g_autofree char *list = g_strjoinv(", ", parts);
    return arena_printf(arena, "0/%zu nodes are available: %s.", n_nodes, list);
}
