/* What a real node does about each field of a pod's spec. A field that is not listed is refused like one that is. */
#pragma once
#include "agent/setup/subject.h"

typedef enum {
    FATE_UNLISTED,
    FATE_HONOURED, /* If it is a message, each of its own fields has a fate. */
    FATE_HARMLESS, /* It asks nothing of a Linux node. */
    FATE_REFUSED,
} Fate;

Fate coverage_fate(const Message *message, const char *field);

/* NULL, or the first field that the node cannot honour, and why. */
const char *coverage_refusal(const Subject *pod);
