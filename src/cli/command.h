/* A subcommand of berth. Each has a file of its own in commands/, and a line in main.c. */
#pragma once
#include "cli/console.h"
#include "cli/options.h"

typedef struct {
    const char *purpose, *command;
} Example;

typedef struct {
    const char *name;
    const char *usage;       /* What follows the name. */
    const char *summary;     /* One line of the list of commands. */
    const char *description; /* A newline ends a paragraph. */
    const Example *examples; /* Ends with a zeroed one. */
    FlagSets flags;
    const Setting *const *settings; /* Its tables, ending in NULL; or NULL. */
    bool keeps_running;             /* It serves until it is stopped. */
    size_t most_arguments;
    Status (*run)(const Options *options, Console *console);
} Command;

extern const Command plan_command, why_command, audit_command, capacity_command, validate_command, snapshot_command,
    scheduler_command, up_command, down_command, image_command, server_command, controllers_command, agent_command,
    backup_command, restore_command, token_command, kubeconfig_command, completion_command, version_command;
