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
