#include "server/tables/tables.h"

#include "server/tables/column.h"

static const Column *const plain_columns =
    COLUMNS(NAME_COLUMN, {"Created At", "metadata.creationTimestamp", NULL, "", "When it was created.", "date"});

static const Column *columns_of(const char *kind)
{
    static const Layout *const areas[] = {pod_layouts, workload_layouts, network_layouts, storage_layouts,
                                          cluster_layouts};
    for (size_t i = 0; i < G_N_ELEMENTS(areas); i++) {
        for (const Layout *layout = areas[i]; layout->kind; layout++) {
            if (g_str_equal(layout->kind, kind))
                return layout->columns;
        }
    }
    return plain_columns;
}

bool tables_parse_include(const char *word, RowObject *include)
{
    static const char *const words[] = {
        [INCLUDE_METADATA] = "Metadata", [INCLUDE_OBJECT] = "Object", [INCLUDE_NONE] = "None"};
    *include = INCLUDE_METADATA;
    for (size_t i = 0; word && i < G_N_ELEMENTS(words); i++) {
        if (g_str_equal(word, words[i])) {
            *include = i;
            return true;
        }
    }
    return !word || !*word;
}

static Value *new_meta_object(Arena *arena, const char *kind, const Value *metadata)
{
    Value *object = value_new(arena, VALUE_MAP);
    value_set_text(arena, object, "kind", kind);
    value_set_text(arena, object, "apiVersion", "meta.k8s.io/v1");
    value_add(object, "metadata", metadata ? value_alias(arena, metadata) : value_new(arena, VALUE_MAP));
    return object;
}

static Value *definition_of(Arena *arena, const Column *column)
{
    Value *definition = value_new(arena, VALUE_MAP);
    value_set_text(arena, definition, "name", column->name);
    value_set_text(arena, definition, "type", column->type ? column->type : "string");
    value_set_text(arena, definition, "format", column->format ? column->format : "");
    value_set_text(arena, definition, "description", column->description);
    value_set_int(arena, definition, "priority", column->is_wide);
    return definition;
}

Value *tables_new(Arena *arena, const Resource *resource, const Value *metadata, bool with_columns)
{
    Value *table = new_meta_object(arena, "Table", metadata);
    Value *definitions =
        value_add(table, "columnDefinitions", value_new(arena, with_columns ? VALUE_LIST : VALUE_NULL));
    for (const Column *column = columns_of(resource->kind); with_columns && column->name; column++)
        value_append(definitions, definition_of(arena, column));
    value_add(table, "rows", value_new(arena, VALUE_LIST));
    return table;
}

static bool is_blank(const Value *value)
{
    return !value || (value->type == VALUE_STRING && !value->length);
}

static const Value *first_of(Arena *arena, const Value *object, const char *paths)
{
    for (const char *bar; (bar = strchr(paths, '|')); paths = bar + 1) {
        const Value *value = value_at(object, arena_strndup(arena, paths, bar - paths));
        if (!is_blank(value))
            return value;
    }
    return value_at(object, paths);
}

static Value *cell_of(Arena *arena, const Column *column, const Value *object, Instant now)
{
    const Cell cell = {arena, object, first_of(arena, object, column->path), now};
    const Value *shown = column->shows ? column->shows(&cell) : cell.value;
    return is_blank(shown) ? value_new_text(arena, column->blank) : value_alias(arena, shown);
}

/* Clients may dim or hide the row of a pod that has ended. */
static void mark_if_ended(Arena *arena, Value *row, const Value *pod)
{
    const char *phase = value_text_at(pod, "status.phase");
    bool has_failed = g_str_equal(phase, "Failed");
    if (!has_failed && !g_str_equal(phase, "Succeeded"))
        return;
    Value *condition = value_append(value_ensure(arena, row, "conditions", VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_text(arena, condition, "type", "Completed");
    value_set_text(arena, condition, "status", "True");
    value_set_text(arena, condition, "reason", phase);
    value_set_text(arena, condition, "message", has_failed ? "The pod failed." : "The pod has completed successfully.");
}

Value *tables_row(Arena *arena, const Resource *resource, const Value *object, RowObject include, Instant now)
{
    Value *row = value_new(arena, VALUE_MAP), *cells = value_add(row, "cells", value_new(arena, VALUE_LIST));
    for (const Column *column = columns_of(resource->kind); column->name; column++)
        value_append(cells, cell_of(arena, column, object, now));
    if (g_str_equal(resource->kind, "Pod"))
        mark_if_ended(arena, row, object);
    if (include == INCLUDE_METADATA)
        value_add(row, "object", new_meta_object(arena, "PartialObjectMetadata", value_get(object, "metadata")));
    else
        value_add(row, "object", include == INCLUDE_OBJECT ? value_alias(arena, object) : value_new(arena, VALUE_NULL));
    return row;
}
