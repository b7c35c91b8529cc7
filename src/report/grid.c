#include "report/grid.h"

enum { GUTTER = 2, NARROWEST_COLUMN = 12 };

void grid_column(Grid *grid, const char *title, ColumnKind kind)
{
    span_append(&grid->page->arena, grid->columns, (Column){page_harmless(grid->page, title), kind});
}

void grid_cell(Grid *grid, Tone tone, const char *text)
{
    Column *column = &grid->columns.items[grid->cells.n % grid->columns.n];
    text = page_harmless(grid->page, text);
    if (*text) {
        size_t width = MAX(text_width(text), text_width(column->title));
        column->width = MAX(column->width, width);
    }
    span_append(&grid->page->arena, grid->cells, (Cell){text, tone});
}

size_t grid_width(const Grid *grid)
{
    size_t width = 0;
    SPAN_EACH (column, grid->columns) {
        if (column->width)
            width += column->width + (width ? GUTTER : 0);
    }
    return grid->indent + width;
}

static void narrow_columns(Grid *grid, ColumnKind kind, size_t limit)
{
    while (grid_width(grid) > limit) {
        Column *widest = NULL;
        SPAN_EACH (column, grid->columns) {
            if (column->kind == kind && (!widest || column->width >= widest->width))
                widest = column;
        }
        if (!widest || widest->width <= NARROWEST_COLUMN)
            return;
        widest->width = MIN(widest->width - 1, MAX(limit, NARROWEST_COLUMN));
    }
}

static void narrow_to(Grid *grid, size_t limit)
{
    narrow_columns(grid, COLUMN_EXTRA, limit);
    SPAN_EACH (column, grid->columns) {
        if (column->kind == COLUMN_EXTRA && !grid->page->wide && grid_width(grid) > limit)
            column->width = 0;
    }
    narrow_columns(grid, COLUMN_TEXT, limit);
}

/* Prints what fits of each cell, and leaves the rest in it. Returns whether any is left. */
static bool print_line(Grid *grid, Cell *cells)
{
    Page *page = grid->page;
    bool has_more = false;
    size_t left = grid->indent;
    page_begin(page, left, left);
    for (size_t i = 0; i < grid->columns.n; i++) {
        const Column *column = &grid->columns.items[i];
        if (column->width == 0)
            continue;
        size_t length = text_fit(cells[i].text, column->width);
        const char *part = arena_strndup(&page->arena, cells[i].text, length);
        page_skip_to(page, left + (column->kind == COLUMN_NUMBER ? column->width - text_width(part) : 0));
        page_put(page, cells[i].tone, part);
        cells[i].text += length + strspn(cells[i].text + length, " ");
        has_more |= *cells[i].text != '\0';
        left += column->width + GUTTER;
    }
    page_end(page);
    return has_more;
}

static void print_row(Grid *grid, Cell *cells)
{
    while (print_line(grid, cells))
        continue;
}

void grid_print(Grid *grid)
{
    if (grid->cells.n == 0)
        return;
    if (grid->page->style.width)
        narrow_to(grid, grid->page->style.width);
    Cell *titles = arena_new(&grid->page->arena, Cell, grid->columns.n);
    for (size_t i = 0; i < grid->columns.n; i++)
        titles[i] = (Cell){grid->columns.items[i].title, TONE_STRONG};
    print_row(grid, titles);
    for (size_t i = 0; i + grid->columns.n <= grid->cells.n; i += grid->columns.n)
        print_row(grid, &grid->cells.items[i]);
}
