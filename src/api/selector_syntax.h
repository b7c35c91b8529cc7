/* Label selectors as kubectl's -l and the API's labelSelector parameter have them. */
#pragma once
#include "api/selector.h"

/* app=web,tier!=db,env in (a,b),zone notin (c),canary,!legacy,gen>2. An empty text selects everything. */
bool selector_parse(Arena *arena, const char *text, Selector *selector, GError **error);
