/* Reads as reader_read does, and faster: by stencils where it can, and on a second thread that keeps a little ahead. */
#pragma once
#include "doc/likeness.h"
#include "doc/reader.h"

typedef struct {
    ObjectSink *sink; /* Called on this thread, in the order of the input. */
    void *context;
    Likeness *likeness; /* Tells of each object while the sink has it. */
    bool wants_thread;  /* The source is then read on that thread, if one is to be had. Nothing else depends on it. */
    LookalikeSink shortcut; /* May be zeroed. */
} ReadAheadOptions;

bool read_ahead(ByteSource source, const ReadAheadOptions *options, Faults *faults);
