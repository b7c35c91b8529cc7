#include "report/page.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, NARROWEST_LINE = 16 };

static const char *const tone_codes[] = {
    [TONE_STRONG] = "\033[1m",   [TONE_FAINT] = "\033[2m", [TONE_GOOD] = "\033[32m",
    [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[31m",  [TONE_COMMAND] = "\033[36m",
};

static const struct {
    const char *unicode, *ascii;
} glyphs[] = {
    [GLYPH_GOOD] = {"✓", "+"}, [GLYPH_WARNING] = {"!", "!"}, [GLYPH_BAD] = {"✗", "x"},   [GLYPH_WINNER] = {"▸", ">"},
    [GLYPH_FULL] = {"█", "#"}, [GLYPH_EMPTY] = {"░", "."},   [GLYPH_TIMES] = {"×", "x"},
};

Page page_new(int fd, PageStyle style)
{
    return (Page){.style = style, .fd = fd, .text = g_string_new(NULL)};
}

void page_clear(Page *page)
{
    page_flush(page);
    g_string_free(page->text, true);
    arena_clear(&page->arena);
}

void page_flush(Page *page)
{
    if (page->fd < 0)
        return;
    for (size_t done = 0; done < page->text->len && !page->error;) {
        ssize_t written = write(page->fd, page->text->str + done, page->text->len - done);
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN) /* Another program left the descriptor non-blocking. */
            poll(&(struct pollfd){.fd = page->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            page->error = errno;
    }
    g_string_truncate(page->text, 0);
}

void page_flush_if_full(Page *page)
{
    if (page->text->len >= BUFFER_SIZE)
        page_flush(page);
}

const char *page_glyph(const Page *page, Glyph glyph)
{
    return page->style.unicode ? glyphs[glyph].unicode : glyphs[glyph].ascii;
}

const char *page_harmless(Page *page, const char *text)
{
    g_autoptr(GString) harmless = g_string_new(NULL);
    text_append_harmless(harmless, text, !page->style.unicode);
    return arena_strdup(&page->arena, harmless->str);
}

void page_gap(Page *page)
{
    page->needs_gap = page->lines > 0;
}

void page_skip_to(Page *page, size_t column)
{
    for (; page->column < column; page->column++)
        g_string_append_c(page->text, ' ');
}

void page_begin(Page *page, size_t indent, size_t hanging)
{
    if (page->needs_gap)
        g_string_append_c(page->text, '\n');
    page->needs_gap = false;
    page->lines++;
    page->indent = hanging;
    page_skip_to(page, indent);
}

void page_end(Page *page)
{
    while (page->text->len > 0 && page->text->str[page->text->len - 1] == ' ')
        g_string_truncate(page->text, page->text->len - 1);
    g_string_append_c(page->text, '\n');
    page->column = 0;
    page_flush_if_full(page);
}

void page_put(Page *page, Tone tone, const char *text)
{
    bool is_colored = page->style.color && tone != TONE_PLAIN && *text;
    if (is_colored)
        g_string_append(page->text, tone_codes[tone]);
    size_t start = page->text->len;
    text_append_harmless(page->text, text, !page->style.unicode);
    page->column += text_width(page->text->str + start);
    if (is_colored)
        g_string_append(page->text, "\033[0m");
}

/* The bytes of text that stay on this line. Only a word that no line can hold is broken. */
static size_t fit_on_line(const Page *page, const char *text)
{
    size_t width = MAX(page->style.width, page->indent + NARROWEST_LINE);
    if (page->column >= width)
        return 0;
    size_t length = text_fit(text, width - page->column);
    bool breaks_word = text[length] && text[length] != ' ';
    return breaks_word && page->column > page->indent ? 0 : length;
}

G_GNUC_PRINTF(3, 0)
static void print_wrapped(Page *page, Tone tone, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    if (page->style.width == 0) {
        page_put(page, tone, raw);
        return;
    }
    for (const char *rest = page_harmless(page, raw); *rest;) {
        size_t length = fit_on_line(page, rest);
        page_put(page, tone, arena_strndup(&page->arena, rest, length));
        rest += length + strspn(rest + length, " ");
        if (*rest) {
            page_end(page);
            page_skip_to(page, page->indent);
        }
    }
}

void page_print(Page *page, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_wrapped(page, tone, format, arguments);
    va_end(arguments);
}

void page_line(Page *page, size_t indent, Tone tone, const char *format, ...)
{
    page_begin(page, indent, indent);
    va_list arguments;
    va_start(arguments, format);
    print_wrapped(page, tone, format, arguments);
    va_end(arguments);
    page_end(page);
}

void page_left_out(Page *page, size_t indent, size_t count, const char *noun)
{
    if (count > 0)
        page_line(page, indent, TONE_FAINT, "... and %s (-o wide shows all)",
                  text_count(&page->arena, count, arena_printf(&page->arena, "more %s", noun)));
}
