/* The text of --help. */
#pragma once
#include "cli/command.h"

#define HELP_PURPOSE "berth makes kube-scheduler's decisions from files, with no cluster, and explains them."

/* commands ends with NULL. */
void help_print_overview(Page *page, const Command *const *commands);

void help_print_command(Page *page, const Command *command);
