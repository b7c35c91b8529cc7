#include "plan/precedents.h"

enum { MOST_PRECEDENTS = 8192 };

typedef struct {
    Packed request;
    const Pod *admitted;
} Precedent;

static bool answers(const void *precedent, const void *request)
{
    return packed_equal(((const Precedent *)precedent)->request, *(const Packed *)request);
}

const Pod *precedents_find(const Precedents *precedents, Packed request)
{
    const Precedent *precedent = table_find(&precedents->table, packed_hash(request), answers, &request);
    return precedent ? precedent->admitted : NULL;
}

void precedents_add(Precedents *precedents, Packed request, const Pod *admitted)
{
    if (precedents->table.n >= MOST_PRECEDENTS)
        precedents_clear(precedents);
    Arena *arena = &precedents->arena;
    Precedent precedent = {packed_copy(arena, request), pod_ref(admitted)};
    arena_defer(arena, (GDestroyNotify)pod_unref, admitted);
    table_add(&precedents->table, packed_hash(request), arena_copy(arena, &precedent, sizeof precedent));
}

void precedents_observe(Precedents *precedents, Kind kind)
{
    if (kind <= KIND_STORAGE_CLASS)
        precedents_clear(precedents);
}

void precedents_clear(Precedents *precedents)
{
    table_clear(&precedents->table, NULL);
    arena_clear(&precedents->arena);
    *precedents = (Precedents){0};
}
