/* What `berth scheduler` is to do, from its flags and its configuration file. */
#pragma once
#include "cli/console.h"
#include "cli/settings.h"
#include "engine/config.h"

/* Start from a zeroed one. */
typedef struct {
    SchedulerConfig *config;
    Settings settings; /* The flags, with the file's leaderElection and clientConnection worked in as flags. */
    const char *usual_lease;
    Faults faults;
    Arena arena;
} SchedulerSetup;

/* Prints the warnings and errors, and returns whether there was no error. usual_name is served by default. */
bool scheduler_setup_read(SchedulerSetup *setup, Settings flags, const char *usual_name, Console *console);
void scheduler_setup_clear(SchedulerSetup *setup);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SchedulerSetup, scheduler_setup_clear)
