/* Label selectors as kubectl's -l and the API's labelSelector parameter have them. */
#pragma once
#include "api/selector.h"

/* app=web,tier!=db,env in (a,b),zone notin (c),canary,!legacy,gen>2. An empty text selects everything. */
bool selector_parse(Arena *arena, const char *text, Selector *selector, GError **error);

/* The other way, as the API server spells a selector in Tables and Scales: keys and values are sorted. */
const char *selector_spell(Arena *arena, const Value *match_labels, const Value *match_expressions);
