/* A table for people. Where the page is too narrow for it, its widest columns wrap. */
#pragma once
#include "report/page.h"

typedef enum {
    COLUMN_TEXT,
    COLUMN_EXTRA,  /* Wraps first and, unless the page is wide, is left out before any other wraps. */
    COLUMN_NUMBER, /* Aligned right, and never wrapped. */
    COLUMN_RIGID,  /* Never wrapped. */
} ColumnKind;

typedef struct {
    const char *title;
    ColumnKind kind;
    size_t width; /* 0 while every cell is empty. Such a column is left out. */
} Column;

typedef struct {
    const char *text;
    Tone tone;
} Cell;

/* Start from (Grid){.page = page}. It lives in the page's arena. */
typedef struct {
    Page *page;
    size_t indent;
    SPAN(Column) columns;
    SPAN(Cell) cells;
} Grid;

void grid_column(Grid *grid, const char *title, ColumnKind kind);

/* Cells fill the columns from left to right, row after row. */
void grid_cell(Grid *grid, Tone tone, const char *text);

/* What it takes with nothing wrapped, the indent included. */
size_t grid_width(const Grid *grid);

void grid_print(Grid *grid);
