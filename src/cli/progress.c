#include "cli/progress.h"

#include "cli/console.h"

enum { FIRST_DELAY = 300 * G_TIME_SPAN_MILLISECOND, INTERVAL = 100 * G_TIME_SPAN_MILLISECOND, MEBIBYTE = 1 << 20 };

#define ERASE_LINE "\r\033[K"

Progress progress_start(Page *page)
{
    return (Progress){page, console_is_interactive(page->fd) ? g_get_monotonic_time() + FIRST_DELAY : INT64_MAX};
}

static const char *describe(Arena *arena, const char *file, uint64_t bytes_read, uint64_t total)
{
    double read = (double)bytes_read / MEBIBYTE, all = (double)total / MEBIBYTE;
    if (total < bytes_read || total == 0)
        return arena_printf(arena, "Reading: %.1f MiB of %s", read, file);
    return arena_printf(arena, "Reading: %.0f%% of %.1f MiB of %s", 100 * read / all, all, file);
}

static bool is_due(const Progress *progress)
{
    return g_get_monotonic_time() >= progress->due;
}

static void draw(Progress *progress, const char *text)
{
    Page *page = progress->page;
    const char *line = page_harmless(page, text);
    g_string_append(page->text, ERASE_LINE);
    g_string_append_len(page->text, line, (gssize)text_fit(line, page->style.width - 1));
    page_flush(page);
    progress->is_shown = true;
    progress->due = g_get_monotonic_time() + INTERVAL;
}

void progress_update(void *context, const char *file, uint64_t bytes_read, uint64_t total)
{
    Progress *progress = context;
    if (is_due(progress))
        draw(progress, describe(&progress->page->arena, file, bytes_read, total));
}

void progress_count_scenarios(void *context, size_t done, size_t total)
{
    Progress *progress = context;
    Arena *arena = &progress->page->arena;
    if (is_due(progress))
        draw(progress, arena_printf(arena, "Trying: %s of %s", text_number(arena, (int64_t)done),
                                    text_count(arena, total, "scenario")));
}

void progress_count_objects(Progress *progress, const char *server, size_t objects, size_t pods)
{
    Arena *arena = &progress->page->arena;
    if (!is_due(progress))
        return;
    if (objects == 0)
        draw(progress, arena_printf(arena, "Waiting for %s", server));
    else
        draw(progress, arena_printf(arena, "Reading: %s and %s from %s", text_count(arena, pods, "pod"),
                                    text_count(arena, objects - pods, "other object"), server));
}

void progress_erase(Progress *progress)
{
    if (!progress->is_shown)
        return;
    g_string_append(progress->page->text, ERASE_LINE);
    page_flush(progress->page);
    progress->is_shown = false;
}
