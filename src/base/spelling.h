/* Finds the word that a mistyped one was likely meant to be. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is close enough. */
    size_t distance;
} Spelling;

/* Start from (Spelling){.typed = word}. Of equally close candidates the first stays. */
void spelling_consider(Spelling *spelling, const char *candidate);

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. SIZE_MAX for very long words. */
size_t spelling_distance(const char *a, const char *b);
