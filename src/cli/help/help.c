#include "cli/help/help.h"

enum { WIDEST_HELP = 100, SUMMARY_COLUMN = 15, HELP_COLUMN = 26 };

/* Prose is wrapped even on its way to a file or a pager. */
static void limit_width(Page *page)
{
    page->style.width = page->style.width ? MIN(page->style.width, WIDEST_HELP) : 80;
}

static void print_heading(Page *page, const char *heading)
{
    page_gap(page);
    page_line(page, 0, TONE_STRONG, "%s", heading);
}

static void print_paragraphs(Page *page, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        page_gap(page);
        page_line(page, 0, TONE_PLAIN, "%s", *paragraph);
    }
}

static void print_example(Page *page, const Example *example)
{
    page_line(page, 2, TONE_FAINT, "# %s", example->purpose);
    g_auto(GStrv) lines = g_strsplit(example->command, "\n", -1);
    for (char **line = lines; *line; line++) {
        page_begin(page, 2, 2);
        page_put(page, TONE_PLAIN, *line);
        page_end(page);
    }
    page_gap(page);
}

static void print_flags(Page *page, const Command *command)
{
    Flags flags = options_offered(&page->arena, command->flags, command->settings);
    SPAN_EACH (flag, flags) {
        if (!flag->help)
            continue;
        page_begin(page, 2, HELP_COLUMN);
        if (flag_has_letter(flag))
            page_print(page, TONE_COMMAND, "-%c,", flag->key);
        page_skip_to(page, 6);
        page_print(page, TONE_COMMAND, "--%s", flag->name);
        if (flag->value)
            page_print(page, TONE_PLAIN, " %s", flag->value);
        if (page->column >= HELP_COLUMN) {
            page_end(page);
            page_begin(page, 0, HELP_COLUMN);
        }
        page_skip_to(page, HELP_COLUMN);
        page_print(page, TONE_PLAIN, "%s", flag->help);
        page_end(page);
    }
}

void help_print_overview(Page *page, const Command *const *commands)
{
    limit_width(page);
    print_paragraphs(page, HELP_PURPOSE);
    print_heading(page, "Usage:");
    page_line(page, 2, TONE_PLAIN, "berth COMMAND [flags]");
    print_heading(page, "Commands:");
    for (const Command *const *command = commands; *command; command++) {
        page_begin(page, 2, SUMMARY_COLUMN);
        page_put(page, TONE_COMMAND, (*command)->name);
        page_skip_to(page, SUMMARY_COLUMN);
        page_print(page, TONE_PLAIN, "%s", (*command)->summary);
        page_end(page);
    }
    print_heading(page, "Examples:");
    for (const Command *const *command = commands; *command; command++) {
        if ((*command)->flags & FLAGS_INPUT)
            print_example(page, (*command)->examples);
    }
    print_paragraphs(page, "Run 'berth COMMAND --help' for its flags and more examples.");
}

void help_print_command(Page *page, const Command *command)
{
    limit_width(page);
    print_paragraphs(page, command->description);
    print_heading(page, "Usage:");
    page_line(page, 2, TONE_PLAIN, "berth %s %s", command->name, command->usage);
    print_heading(page, "Examples:");
    for (const Example *example = command->examples; example->command; example++)
        print_example(page, example);
    print_heading(page, "Flags:");
    print_flags(page, command);
}
