/* Reads the files, folders and standard input that -f names. */
#pragma once
#include "doc/likeness.h"
#include "doc/reader.h"

/* Called now and then while a file is read, perhaps on another thread. total is 0 when it is not known, as for a pipe.
 */
typedef void FileProgress(void *context, const char *file, uint64_t bytes_read, uint64_t total);

typedef struct {
    const char *const *paths; /* "-" is standard input. */
    size_t n_paths;
    bool recursive;
    FileProgress *progress; /* May be NULL. */
    void *progress_context;
    Likeness *likeness;     /* If set, files are read ahead of the sink, and this tells it of each object. */
    LookalikeSink shortcut; /* See ReadAheadOptions. */
} FileOptions;

/* Gives sink each object in turn, while faults->file names its file; that is NULL again afterwards. A bad file does not
 * stop the reading, so that every error is reported. Returns false if there was one, or the sink stopped it. */
bool files_read(const FileOptions *options, ObjectSink *sink, void *context, Faults *faults);

/* Whether a file of that name is read when its folder is. */
bool files_has_manifest_extension(const char *name);
