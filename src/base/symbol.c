#include "base/symbol.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/table.h"

typedef struct {
    uint32_t hash;
    uint32_t refs;
    char text[];
} Entry;

/* Added to the count of a symbol that is never freed. */
#define KEPT (UINT32_C(1) << 31)

const char SYMBOL_EMPTY[] = "";

static Table interned;

/* Kept symbols by the address of their literals, which documents use too. One that collides takes the other's place. */
enum { LITERAL_BITS = 9 };
typedef struct {
    const char *text;
    Entry *entry;
} Literal;
static Literal literals[1 << LITERAL_BITS];

static Literal *literal_at(const char *text)
{
    return &literals[(uint32_t)(uintptr_t)text * 0x9e3779b1U >> (32 - LITERAL_BITS)];
}

static Entry *entry_of(Symbol symbol)
{
    return (Entry *)(symbol - offsetof(Entry, text));
}

static bool has_text(const void *entry, const void *text)
{
    return strcmp(((const Entry *)entry)->text, text) == 0;
}

static Entry *intern(const char *text)
{
    size_t length = strlen(text);
    uint32_t hash = (uint32_t)hash_bytes(text, length);
    Entry *entry = table_find(&interned, hash, has_text, text);
    if (!entry) {
        entry = pool_take(sizeof *entry + length + 1);
        *entry = (Entry){.hash = hash};
        memcpy(entry->text, text, length + 1);
        table_add(&interned, hash, entry);
    }
    return entry;
}

Symbol symbol_new(const char *text)
{
    return *text ? symbol_ref(intern(text)->text) : SYMBOL_EMPTY;
}

Symbol symbol_ref(Symbol symbol)
{
    if (*symbol)
        entry_of(symbol)->refs++;
    return symbol;
}

void symbol_unref(Symbol symbol)
{
    if (!symbol || !*symbol)
        return;
    Entry *entry = entry_of(symbol);
    if (--entry->refs > 0)
        return;
    table_remove(&interned, entry->hash, entry);
    pool_give(entry, sizeof *entry + strlen(symbol) + 1);
}

void symbols_reserve(size_t more)
{
    table_reserve(&interned, more);
}

bool symbol_is_shared(Symbol symbol)
{
    return !*symbol || entry_of(symbol)->refs > 1;
}

void symbol_keep(const char *literal)
{
    Entry *entry = intern(literal);
    entry->refs |= KEPT;
    *literal_at(literal) = (Literal){literal, entry};
}

Symbol symbol_in(Arena *arena, const char *text)
{
    if (!*text)
        return SYMBOL_EMPTY;
    if (literal_at(text)->text == text)
        return literal_at(text)->entry->text;
    Entry *entry = intern(text);
    if (entry->refs < KEPT)
        arena_defer(arena, (GDestroyNotify)symbol_unref, symbol_ref(entry->text));
    return entry->text;
}

Symbol symbol_find(const char *text)
{
    if (!*text)
        return SYMBOL_EMPTY;
    const Entry *entry = table_find(&interned, (uint32_t)hash_bytes(text, strlen(text)), has_text, text);
    return entry ? entry->text : NULL;
}

void symbol_assign(Symbol *place, Symbol symbol)
{
    Symbol old = *place;
    *place = symbol_ref(symbol);
    symbol_unref(old);
}

bool symbols_contain(Symbols symbols, Symbol symbol)
{
    SPAN_EACH (item, symbols) {
        if (*item == symbol)
            return true;
    }
    return false;
}

Symbols symbols_copy(Arena *arena, Symbols symbols)
{
    Symbols copy;
    span_reserve(arena, copy, symbols.n);
    SPAN_EACH (symbol, symbols)
        *span_next(copy) = symbol_in(arena, *symbol);
    return copy;
}
