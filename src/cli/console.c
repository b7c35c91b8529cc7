#include "cli/console.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, WIDEST = 10000 };

/* NULL when it is unset or empty. */
static const char *setting(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* Read from the variables, since setlocale would also change how numbers are parsed, and fails for a locale that a
 * container names but does not have. */
static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *locale = setting(names[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static size_t terminal_width(int fd)
{
    const char *columns = setting("COLUMNS");
    guint64 width;
    if (columns && g_ascii_string_to_unsigned(columns, 10, 1, WIDEST, &width, NULL))
        return width;
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
}

bool console_is_interactive(int fd)
{
    return isatty(fd) && g_strcmp0(setting("TERM"), "dumb") != 0;
}

static Page open_page(int fd)
{
    PageStyle style = {
        .color = console_is_interactive(fd) && !setting("NO_COLOR"),
        .unicode = locale_is_utf8(),
        .width = isatty(fd) ? terminal_width(fd) : 0,
    };
    return page_new(fd, style);
}

Console console_open(void)
{
    /* `berth plan | head` still ends with the status of the plan. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return (Console){open_page(STDOUT_FILENO), open_page(STDERR_FILENO)};
}

Status console_close(Console *console, Status status)
{
    page_flush(&console->out);
    if (console->out.error && console->out.error != EPIPE)
        status = console_fail(console, "cannot write to standard output: %s", g_strerror(console->out.error));
    page_clear(&console->out);
    page_clear(&console->err);
    return status;
}

Status console_fail(Console *console, const char *format, ...)
{
    Page *page = &console->err;
    page_begin(page, 0, 0);
    page_put(page, TONE_STRONG, "berth: ");
    page_put(page, TONE_BAD, "error: ");
    va_list arguments;
    va_start(arguments, format);
    page_put(page, TONE_PLAIN, arena_vprintf(&page->arena, format, arguments));
    va_end(arguments);
    page_end(page);
    return STATUS_ERROR;
}
