/* Puts a payload in a volume's folder, so that a reader sees all of the old files or all of the new.
 *
 * The layout is the kubelet's, which programs that reload their settings watch for: the files are in a folder named
 * after the time, the link ..data leads there, and each name at the top is a link through ..data. */
#pragma once
#include "agent/setup/payload.h"

/* Touches nothing if the files are as they should be. */
bool projection_write(const char *folder, const Payload *payload, GError **error);
