/* Where a report is written. All text is made harmless on its way in, so a name from the input stays a name. */
#pragma once
#include "report/text.h"

typedef enum { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_WARNING, TONE_BAD, TONE_COMMAND } Tone;

typedef enum { GLYPH_GOOD, GLYPH_WARNING, GLYPH_BAD, GLYPH_WINNER, GLYPH_FULL, GLYPH_EMPTY, GLYPH_TIMES } Glyph;

/* A zeroed one is plain ASCII in lines of any length. */
typedef struct {
    bool color, unicode;
    size_t width; /* 0 for no limit. */
} PageStyle;

typedef struct {
    PageStyle style;
    bool wide; /* -o wide: nothing is left out for brevity. */
    int fd;    /* -1 keeps everything in text. */
    int error; /* The errno of the first write that failed. Nothing is written after it. */
    GString *text;
    Arena arena; /* For the pieces of a report. */
    size_t lines, column, indent;
    bool needs_gap;
} Page;

Page page_new(int fd, PageStyle style);
void page_clear(Page *page); /* Flushes first. */

/* Begins a line at column indent. What does not fit on it goes on at column hanging. */
void page_begin(Page *page, size_t indent, size_t hanging);
void page_print(Page *page, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_end(Page *page);

/* A whole line in one tone. */
void page_line(Page *page, size_t indent, Tone tone, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Adds to the line and never breaks it: for a command that is to be copied, or text that is already laid out. */
void page_put(Page *page, Tone tone, const char *text);

/* Moves right to a column. */
void page_skip_to(Page *page, size_t column);

/* One empty line, if there are lines both before and after it. */
void page_gap(Page *page);

const char *page_glyph(const Page *page, Glyph glyph);

/* text as the page will show it, to be measured. */
const char *page_harmless(Page *page, const char *text);

/* How many of count things to show, where a brief report has room for limit. Never hides just one. */
static inline size_t page_limit(const Page *page, size_t count, size_t limit)
{
    return page->wide || count <= limit + 1 ? count : limit;
}

/* A line that owns up to what a limit hid, if anything. */
void page_left_out(Page *page, size_t indent, size_t count, const char *noun);

void page_flush(Page *page);
void page_flush_if_full(Page *page);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)
