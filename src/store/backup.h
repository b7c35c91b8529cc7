/* A dump as a file. docs/reference/storage.md describes the format. */
#pragma once
#include "store/dump.h"

#define BACKUP_MAGIC "berth backup "

void backup_write(GString *out, const Dump *dump);

/* Refuses a file that is damaged, cut short or in a newer format. dump borrows from text. */
bool backup_read(Dump *dump, Bytes text, GError **error);
