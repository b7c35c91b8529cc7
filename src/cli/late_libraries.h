/* Only a command that deals with a cluster needs OpenSSL, SQLite and the network's libraries, and loading them takes a
 * fifth of a small plan's time. So a release calls each of their functions through a slot, which those commands fill.
 * cmake/late_libraries.cmake lists the functions. In other builds the list is empty, and all is linked as usual. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Call it once, before any thread starts and before anything in net/, client/ or store/ that is more than a file. */
bool late_libraries_load(GError **error);

/* The rest is for the generated list. */

typedef struct {
    const char *library; /* "libssl.so.3" */
    const char *name;    /* NULL after the last. */
} LateFunction;

enum { LATE_SLOTS = 512 };

extern const LateFunction late_functions[];
extern void *late_slots[LATE_SLOTS];

/* Defines name as a jump through the slot of that index, which leaves every argument where it is. */
#define LATE_STUB(name, index) \
    G_STATIC_ASSERT((index) < LATE_SLOTS); \
    __asm__(".pushsection .text; .globl " #name "; .hidden " #name "; .type " #name ", @function;" #name ": endbr64;" \
            "jmp *late_slots + 8 * " #index "(%rip); .popsection")
