/* One JSON or YAML object, written a member at a time, so that a long list is never held as one tree. */
#pragma once
#include "doc/value.h"
#include "report/page.h"

typedef enum { RECORD_JSON, RECORD_YAML } RecordSyntax;

/* Start from (Record){.page = page, .syntax = syntax}. Keys are plain words. */
typedef struct {
    Page *page;
    RecordSyntax syntax;
    size_t members, items;
} Record;

void record_member(Record *record, const char *key, const Value *value);

void record_begin_list(Record *record, const char *key);
void record_item(Record *record, const Value *item);
void record_end_list(Record *record);

/* A list with entry(arena, item) for each item of a span. */
#define RECORD_LIST(record, key, span, entry) \
    do { \
        g_auto(Arena) scratch = {0}; \
        record_begin_list((record), (key)); \
        SPAN_EACH (item, span) { \
            record_item((record), entry(&scratch, item)); \
            arena_reset(&scratch); \
        } \
        record_end_list(record); \
    } while (0)

/* After one member at least. */
void record_end(Record *record);

/* Adds text to a map, or null for NULL. */
void record_add_text(Arena *arena, Value *map, const char *key, const char *text);
void record_add_int(Arena *arena, Value *map, const char *key, int64_t integer);
