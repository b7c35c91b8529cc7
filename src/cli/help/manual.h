/* The man page, made from the tables that --help prints. */
#pragma once
#include "cli/command.h"

/* Appends roff. commands ends with NULL. */
void manual_write(GString *out, const Command *const *commands);
