#include "control/cleanup/remains.h"

#include <stdlib.h>

#include "control/documents.h"

static void tally(Arena *arena, Remnants *remnants, const char *name, int64_t count)
{
    SPAN_EACH (remnant, *remnants) {
        if (g_str_equal(remnant->name, name)) {
            remnant->count += count;
            return;
        }
    }
    span_append(arena, *remnants, (Remnant){arena_strdup(arena, name), count});
}

void remains_add_list(Arena *arena, Remains *remains, const char *resource, const Value *list)
{
    const Value *items = value_get(list, "items");
    if (value_first(items))
        tally(arena, &remains->resources, resource,
              (int64_t)value_count(items) + value_int(value_at(list, "metadata.remainingItemCount"), 0));
    VALUE_EACH (item, items) {
        VALUE_EACH (finalizer, value_at(item, "metadata.finalizers"))
            tally(arena, &remains->finalizers, value_text(finalizer), 1);
    }
}

void remains_add_error(Arena *arena, Remains *remains, const char *message)
{
    remains->errors =
        remains->errors ? arena_printf(arena, "%s, %s", remains->errors, message) : arena_strdup(arena, message);
    remains->n_errors++;
}

static int compare_remnants(const void *a, const void *b)
{
    return strcmp(((const Remnant *)a)->name, ((const Remnant *)b)->name);
}

/* NULL when there are none. */
static const char *describe(Arena *arena, const char *opening, Remnants remnants, const char *link)
{
    if (remnants.n == 0)
        return NULL;
    qsort(remnants.items, remnants.n, sizeof(Remnant), compare_remnants);
    g_autoptr(GString) text = g_string_new(opening);
    SPAN_EACH (remnant, remnants)
        g_string_append_printf(text, "%s%s %s %" G_GINT64_FORMAT " resource instances",
                               remnant == remnants.items ? ": " : ", ", remnant->name, link, remnant->count);
    return arena_strdup(arena, text->str);
}

bool remains_write_conditions(Arena *arena, Remains *remains, Value *namespace, Instant now)
{
    const char *failure =
        !remains->errors
            ? NULL
            : arena_printf(arena, "Failed to delete all resource types, %" G_GINT64_FORMAT " remaining: %s",
                           remains->n_errors, remains->errors);
    const struct {
        const char *type, *good_reason, *good_message, *bad_reason, *bad_message;
    } rows[] = {
        {"NamespaceDeletionDiscoveryFailure", "ResourcesDiscovered", "All resources successfully discovered",
         "DiscoveryFailed", remains->discovery_error},
        {"NamespaceDeletionGroupVersionParsingFailure", "ParsedGroupVersions",
         "All legacy kube types successfully parsed"},
        {"NamespaceDeletionContentFailure", "ContentDeleted",
         "All content successfully deleted, may be waiting on finalization", "ContentDeletionFailed", failure},
        {"NamespaceContentRemaining", "ContentRemoved", "All content successfully removed", "SomeResourcesRemain",
         describe(arena, "Some resources are remaining", remains->resources, "has")},
        {"NamespaceFinalizersRemaining", "ContentHasNoFinalizers", "All content-preserving finalizers finished",
         "SomeFinalizersRemain",
         describe(arena, "Some content in the namespace has finalizers remaining", remains->finalizers, "in")},
    };
    Value *status = document_map(arena, namespace, "status");
    const Value *before = value_copy(arena, status);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        bool is_bad = rows[i].bad_message;
        document_condition(arena, status,
                           (Condition){rows[i].type, is_bad ? "True" : "False",
                                       is_bad ? rows[i].bad_reason : rows[i].good_reason,
                                       is_bad ? rows[i].bad_message : rows[i].good_message},
                           now);
    }
    return !value_equal(before, status);
}
