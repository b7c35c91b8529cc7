/* The files of one container's log: the one that is written, and those that rotation has set aside as PATH.TIME. */
#pragma once
#include "base/instant.h"
#include "base/span.h"

typedef SPAN(const char *) LogFiles;

/* Those that exist, oldest first. path itself comes last. */
LogFiles log_files_list(Arena *arena, const char *path);

const char *log_files_name_aside(Arena *arena, const char *path, Instant now);
