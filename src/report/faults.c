#include "report/faults.h"

enum { ERRORS_SHOWN = 50, WARNINGS_SHOWN = 30 /* Room for each kind that --live may not list. */ };

static int compare_places(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const Fault *first = a, *second = b;
    int order = strcmp(first->file, second->file);
    return order ? order : (first->line > second->line) - (first->line < second->line);
}

void faults_sort(Faults *faults)
{
    g_qsort_with_data(faults->errors.items, (int)faults->errors.n, sizeof(Fault), compare_places, NULL);
    g_qsort_with_data(faults->warnings.items, (int)faults->warnings.n, sizeof(Fault), compare_places, NULL);
}

static void put_part(Page *page, Tone tone, const char *text)
{
    if (!*text)
        return;
    page_put(page, tone, text);
    page_put(page, TONE_PLAIN, ": ");
}

/* One line, never wrapped, so that editors can follow it. */
static void print_fault(Page *page, const Fault *fault, Tone tone, const char *severity)
{
    const char *file = *fault->file ? fault->file : "berth";
    page_begin(page, 0, 0);
    put_part(page, TONE_STRONG, fault->line ? arena_printf(&page->arena, "%s:%u", file, fault->line) : file);
    put_part(page, tone, severity);
    put_part(page, TONE_PLAIN, fault->object);
    put_part(page, TONE_STRONG, fault->field);
    page_put(page, TONE_PLAIN, fault->message);
    page_end(page);
}

static void print_list(Page *page, FaultList list, size_t limit, Tone tone, const char *severity)
{
    size_t shown = page_limit(page, list.n, limit);
    for (size_t i = 0; i < shown; i++)
        print_fault(page, &list.items[i], tone, severity);
    page_left_out(page, 0, list.n - shown, severity);
}

void faults_print(Page *page, const Faults *faults)
{
    print_list(page, faults->warnings, WARNINGS_SHOWN, TONE_WARNING, "warning");
    print_list(page, faults->errors, ERRORS_SHOWN, TONE_BAD, "error");
}

static Value *fault_entry(Arena *arena, const Fault *fault)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "file", fault->file);
    record_add_int(arena, entry, "line", fault->line);
    record_add_text(arena, entry, "object", fault->object);
    record_add_text(arena, entry, "field", fault->field);
    record_add_text(arena, entry, "message", fault->message);
    return entry;
}

void faults_write(Record *record, const Faults *faults)
{
    RECORD_LIST(record, "errors", faults->errors, fault_entry);
    RECORD_LIST(record, "warnings", faults->warnings, fault_entry);
}
