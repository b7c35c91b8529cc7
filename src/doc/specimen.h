/* Objects of one form (see likeness.h), kept as one sample and, for each, the blanks in which it differs from that.
 * The sample is decoded once, so decoding another costs a copy and a look at those blanks. */
#pragma once
#include "doc/decode.h"
#include "doc/likeness.h"
#include "doc/packed.h"

typedef struct Specimen Specimen;

/* likeness tells of sample. A blank that has been taken out of sample is left out of every object. */
const Specimen *specimen_new(Arena *arena, const Value *sample, const Likeness *likeness, const Message *message,
                             DecodeMode mode);

/* How the object that likeness tells of differs from the sample: equal bytes for equal objects. */
Packed specimen_changes(Arena *arena, const Specimen *specimen, const Likeness *likeness);

/* That object again, standing at line. It borrows from specimen and changes. */
Value *specimen_open(Arena *arena, const Specimen *specimen, Packed changes, uint32_t line);

/* The same after decode_object. NULL where that might report a fault or give the tree another shape. */
Value *specimen_open_decoded(Arena *arena, const Specimen *specimen, Packed changes, uint32_t line);
