/* What --live, -f and --config name, read and admitted. */
#pragma once
#include "cli/console.h"
#include "cli/options.h"
#include "plan/intake.h"
#include "report/story.h"

/* Start from a zeroed one. */
typedef struct {
    /* Optional: see each object as it was read, and as it would be stored. */
    void (*on_read)(void *context, const Value *object);
    void (*on_stored)(void *context, const Value *object);
    void *context;
    const char *asked_pod; /* See IntakeOptions for these two. */
    bool keeps_manifests;

    Faults faults;
    bool has_snapshot;
    Likeness likeness;
    SchedulerConfig *config;
    Intake *intake;
    Catalog *catalog; /* Until the world takes it. */
    World *world;
} Input;

/* Prints the warnings and errors, and returns whether there was no error. */
bool input_read(Input *input, const Options *options, Console *console);

/* Reads, and makes input->world, in which nothing has run yet. False after printing why not. */
bool input_load_world(Input *input, const Options *options, Console *console);

/* Says that -f is missing. */
Status input_fail_missing(Console *console);

/* For a report on input->world. */
Story input_story(const Input *input, const Options *options, Page *page);

void input_clear(Input *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)
