#include "control/jobs/indexes.h"

#include <stdlib.h>

void indexes_read(Arena *arena, Indexes *indexes, const char *text)
{
    while (g_ascii_isdigit(*text)) {
        char *end;
        int64_t first = g_ascii_strtoll(text, &end, 10),
                last = *end == '-' ? g_ascii_strtoll(end + 1, &end, 10) : first;
        span_append(arena, *indexes, (Interval){first, last});
        text = end + (*end == ',');
    }
}

void indexes_add(Arena *arena, Indexes *indexes, int64_t index)
{
    span_append(arena, *indexes, (Interval){index, index});
}

static int compare_starts(const void *a, const void *b)
{
    int64_t x = ((const Interval *)a)->first, y = ((const Interval *)b)->first;
    return (x > y) - (x < y);
}

void indexes_settle(Indexes *indexes, int64_t limit)
{
    if (indexes->n > 1)
        qsort(indexes->items, indexes->n, sizeof(Interval), compare_starts);
    Interval *kept = indexes->items;
    size_t n = 0;
    SPAN_EACH (each, *indexes) {
        Interval interval = {each->first, MIN(each->last, limit - 1)};
        if (interval.first < 0 || interval.first > interval.last)
            continue;
        if (n > 0 && interval.first <= kept[n - 1].last + 1)
            kept[n - 1].last = MAX(kept[n - 1].last, interval.last);
        else
            kept[n++] = interval;
    }
    indexes->n = n;
}

static int compare_to_interval(const void *key, const void *item)
{
    int64_t index = *(const int64_t *)key;
    const Interval *interval = item;
    return (index > interval->last) - (index < interval->first);
}

int64_t indexes_first_free(Indexes indexes, int64_t start)
{
    const Interval *holder =
        indexes.n ? bsearch(&start, indexes.items, indexes.n, sizeof(Interval), compare_to_interval) : NULL;
    return holder ? holder->last + 1 : start;
}

bool indexes_have(Indexes indexes, int64_t index)
{
    return indexes_first_free(indexes, index) != index;
}

int64_t indexes_count(Indexes indexes)
{
    int64_t count = 0;
    SPAN_EACH (interval, indexes)
        count += interval->last - interval->first + 1;
    return count;
}

int64_t indexes_count_common(Indexes a, Indexes b)
{
    int64_t count = 0;
    for (size_t i = 0, j = 0; i < a.n && j < b.n;) {
        Interval x = a.items[i], y = b.items[j];
        count += MAX(MIN(x.last, y.last) - MAX(x.first, y.first) + 1, 0);
        i += x.last <= y.last;
        j += y.last <= x.last;
    }
    return count;
}

const char *indexes_format(Arena *arena, Indexes indexes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SPAN_EACH (interval, indexes) {
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, text->len ? "," : "", interval->first);
        if (interval->last > interval->first)
            g_string_append_printf(text, "%c%" G_GINT64_FORMAT, interval->last > interval->first + 1 ? '-' : ',',
                                   interval->last);
    }
    return arena_strdup(arena, text->str);
}
