/* Finds the objects in each document: the document itself, or the items of a List. */
#pragma once
#include "doc/builder.h"
#include "doc/form.h"
#include "doc/packed.h"
#include "doc/reader.h"

/* An item that does not say what it is. It waits for the kind of its List, which may come last. */
typedef struct {
    Packed packed;
    uint32_t line;
} HeldItem;

typedef struct {
    ReaderSinks sinks;
    Faults *faults;
    bool failed, stopped;

    /* Of the current document. */
    size_t n_items, n_to_skip;
    Arena arena;
    SPAN(HeldItem) held;
} Objects;

/* An ItemSink, whose context is the Objects. */
bool objects_add_item(void *context, const Value *head, const Tree *item);

/* Takes an item or a document whose form says what it is. Returns false if the sink stopped the reading. */
bool objects_add_filling(Objects *objects, const Filling *filling);

/* The document will be read once more from its start: the items so far are not to be taken twice. */
void objects_expect_replay(Objects *objects);

/* Takes a whole document, whose root is a map. */
void objects_add_document(Objects *objects, const Tree *document);

/* After each document, whole or broken. */
void objects_end_document(Objects *objects);
