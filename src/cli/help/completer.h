/* What may come next on a command line. The scripts in shells/ and kubectl ask at each press of Tab, so they hold no
 * list of commands or flags. */
#pragma once
#include "cli/command.h"

/* berth COMPLETER_COMMAND WORD..., which is not for people. */
#define COMPLETER_COMMAND "__complete"

/* The last of words is the one under the cursor, and may be empty. commands ends with NULL.
 *
 * The answer has the form that kubectl expects of a plugin: a line "WORD" or "WORD<tab>DESCRIPTION" for each
 * candidate, and then ":0" if the shell should offer files, ":16" for folders, or ":4" for neither. It repeats nothing
 * that was typed. */
void completer_answer(GString *out, const Command *const *commands, Texts words);
