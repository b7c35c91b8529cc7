/* A what-if step: a kubectl command, or one of berth's own, carried out on a world. No shell ever sees it. */
#pragma once
#include "doc/reader.h"
#include "plan/world.h"

typedef struct Step Step;

/* How `apply -f` and the like get their files, since a plan does no I/O. */
typedef struct {
    bool (*read)(void *context, const char *path, bool recursive, ObjectSink *sink, void *sink_context, Faults *faults);
    void *context;
} StepFiles;

/* Splits command into words as a POSIX shell would, with no expansion, and checks its syntax. namespace is for a
 * command with no -n. The step lives in arena. NULL with an error that names the word. */
const Step *step_parse(Arena *arena, const char *command, const char *namespace, GError **error);

const char *step_text(const Step *step);

/* Whether the input should be read with IntakeOptions.keeps_manifests. */
bool step_applies_manifests(const Step *step);

/* Makes the change on a settled world, and settles it again. files may be NULL. Fails where kubectl or the API server
 * would refuse the command as wrong, as for an unknown node; a drain that refuses or hangs is a Blockage, not a
 * failure. A step that fails may have made part of its change. */
bool step_run(World *world, const Step *step, const StepFiles *files, GError **error);

/* word, quoted if need be, so that a POSIX shell and step_parse both read it back as it is. */
const char *step_quote(Arena *arena, const char *word);
