/* Objects of one form (see likeness.h), kept as one sample and, for each, its entries.
 * The sample is decoded once, so decoding another costs a copy and a look at the blanks in which it differs. */
#pragma once
#include "doc/decode.h"
#include "doc/likeness.h"

typedef struct Specimen Specimen;

/* likeness tells of sample. A blank that has been taken out of sample is left out of every object. */
const Specimen *specimen_new(Arena *arena, const Value *sample, const Likeness *likeness, const Message *message,
                             DecodeMode mode);

/* The object that has those entries, standing at line. It borrows from specimen and entries. */
Value *specimen_open(Arena *arena, const Specimen *specimen, Bytes entries, uint32_t line);

/* The same after decode_object. NULL where that might report a fault or give the tree another shape. */
Value *specimen_open_decoded(Arena *arena, const Specimen *specimen, Bytes entries, uint32_t line);

/* The sample after decode_object. NULL if it has a fault. */
Value *specimen_decoded_sample(Arena *arena, const Specimen *specimen);

/* A choice of blanks has a bool for each. This one is empty. */
bool *specimen_new_choice(Arena *arena, const Specimen *specimen);

/* Adds the blanks within part, a value of sample, which is from specimen_decoded_sample. */
void specimen_choose(const Specimen *specimen, bool *choice, const Value *sample, const Value *part);

/* The entries of the other blanks. */
Bytes specimen_unchosen(Arena *arena, const Specimen *specimen, const bool *choice, Bytes entries);

/* tree is from specimen_open_decoded, and may have changed since. Gives its chosen blanks these entries, decoded.
 * False where specimen_open_decoded would give NULL. */
bool specimen_refill(Arena *arena, const Specimen *specimen, const bool *choice, Value *tree, Bytes entries);
