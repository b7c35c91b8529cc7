/* Reads YAML or JSON as kubectl does, one object at a time: a List is never held as one tree. */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "doc/fault.h"

typedef struct {
    /* Fills buffer like read(2): the count of bytes, 0 at the end, -1 with *error set. */
    ssize_t (*read)(void *context, char *buffer, size_t size, GError **error);
    void *context;
    /* Goes back to the first byte, which saves keeping the text in case it is needed again. NULL if it cannot. */
    bool (*restart)(void *context, GError **error);
} ByteSource;

/* Reading it shortens *unread. */
ByteSource byte_source_of(Bytes *unread);

/* Gets each object: a document, or an item of a List. It may change the object and allocate from arena; both are gone
 * once it returns. Returning false stops the reading. */
typedef bool ObjectSink(void *context, Value *object, Arena *arena);

/* Adds errors and warnings to faults. Returns false if there was an error, or the sink stopped it. */
bool reader_read(ByteSource source, ObjectSink *sink, void *context, Faults *faults);

struct Filling;
struct Stencils;

/* For read_ahead. An object that fits one of the stencils, and says what it is, goes to take_filling. */
typedef struct {
    ObjectSink *take_object;
    bool (*take_filling)(void *context, const struct Filling *filling);
    void *context;
    struct Stencils *stencils; /* If NULL, every object is parsed. */
} ReaderSinks;

bool reader_read_into(ByteSource source, const ReaderSinks *sinks, Faults *faults);

/* One YAML or JSON value of any type, whole. */
Value *reader_parse(Arena *arena, const char *text, GError **error);

typedef SPAN(const char *) Keys;

/* The same for the body of a request. Also gives the paths of keys that replaced another of their name. */
Value *reader_parse_body(Arena *arena, const char *text, bool must_be_json, Keys *repeated, GError **error);
