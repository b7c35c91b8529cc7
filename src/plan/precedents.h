/* What admission made of the pods that controllers asked for. The same request gives the same pod, but for its name,
 * uid and time, until a policy changes. So a trial that replaces one replica does not validate its template again. */
#pragma once
#include "api/pod.h"
#include "base/table.h"

/* A zeroed one is empty. */
typedef struct {
    Table table;
    Arena arena;
} Precedents;

/* Borrowed, or NULL. */
const Pod *precedents_find(const Precedents *precedents, Packed request);
void precedents_add(Precedents *precedents, Packed request, const Pod *admitted);

/* Call for each object that comes, changes or goes. */
void precedents_observe(Precedents *precedents, Kind kind);

void precedents_clear(Precedents *precedents);
