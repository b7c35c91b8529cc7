/* Narrows a search between selectors and label sets to the few that can match. It holds either things with labels or
 * things with selectors. A zeroed LabelIndex is empty. Results are candidates in no order: match them yourself. */
#pragma once
#include "api/selector.h"
#include "base/table.h"

typedef struct {
    Table buckets;
} LabelIndex;

typedef SPAN(void *) Candidates;

void label_index_add_labelled(LabelIndex *index, const LabelSet *labels, const void *thing);
void label_index_remove_labelled(LabelIndex *index, const LabelSet *labels, const void *thing);
Candidates label_index_selected_by(const LabelIndex *index, const Selector *selector, Arena *arena);

void label_index_add_selecting(LabelIndex *index, const Selector *selector, const void *thing);
void label_index_remove_selecting(LabelIndex *index, const Selector *selector, const void *thing);
Candidates label_index_selecting(const LabelIndex *index, const LabelSet *labels, Arena *arena);

void label_index_clear(LabelIndex *index);
