/* Keeps the kernel's rules as they are wanted. Each change is one transaction, by an nft that the loop does not wait
 * for; what changes meanwhile goes into the next. */
#pragma once
#include "agent/network/ruleset.h"
#include "net/loop.h"

typedef struct Firewall Firewall;

typedef struct {
    Ruleset *(*want)(void *context);
    Callback *on_tried; /* After each transaction, whatever came of it. */
    void *context;
} FirewallOptions;

/* It does nothing until it is told of a change. */
Firewall *firewall_new(Loop *loop, FirewallOptions options);
void firewall_free(Firewall *firewall); /* Accepts NULL. The rules stay. */

void firewall_note_change(Firewall *firewall);

/* Why the rules cannot be written, or NULL. */
const char *firewall_fault(const Firewall *firewall);
