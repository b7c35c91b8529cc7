/* Interned, counted strings. A Symbol prints as a C string, and two are equal exactly when their pointers are.
 * Compare one with a literal by g_str_equal, never by ==. For one thread only. */
#pragma once
#include "base/arena.h"
#include "base/span.h"

typedef const char *Symbol;
typedef SPAN(Symbol) Symbols;

/* The symbol of "", which stands for "not set". It needs no reference. */
extern const char SYMBOL_EMPTY[];

Symbol symbol_new(const char *text);
Symbol symbol_ref(Symbol symbol);
void symbol_unref(Symbol symbol); /* Accepts NULL. */

/* Makes room for that many new ones at once. */
void symbols_reserve(size_t more);

/* Whether it has more than one reference. If not, whoever has just made it is the first to know its text. */
bool symbol_is_shared(Symbol symbol);

/* Makes the symbol of a string literal last as long as the process, so that no arena needs to hold it. */
void symbol_keep(const char *literal);

/* A symbol whose reference the arena holds. */
Symbol symbol_in(Arena *arena, const char *text);

/* The symbol of text, with no new reference, or NULL when nothing holds one. */
Symbol symbol_find(const char *text);

/* Stores a new reference to symbol in *place, and drops the one that was there. */
void symbol_assign(Symbol *place, Symbol symbol);

bool symbols_contain(Symbols symbols, Symbol symbol);

/* A copy whose references the arena holds. */
Symbols symbols_copy(Arena *arena, Symbols symbols);
