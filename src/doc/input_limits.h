/* What the reader refuses. Each limit is well above what a cluster stores, and is reached within a second. */
#pragma once

enum {
    MEBIBYTE = 1 << 20,

    /* Maps and lists inside one another. Large CustomResourceDefinitions reach a few dozen. */
    MAX_NESTING = 200,

    /* The size of a tree is the bytes of its keys and strings, and VALUE_WEIGHT more for each value.
     * An API server takes requests of up to 3 MiB. */
    VALUE_WEIGHT = 32,
    MAX_OBJECT_SIZE = 16 * MEBIBYTE,

    /* All that the anchors and aliases of one input may copy: this, and ALIAS_GROWTH times what is written out. */
    MAX_ALIAS_SIZE = 64 * MEBIBYTE,
    ALIAS_GROWTH = 10,

    /* How far into a document the reader can still go back, to read as YAML what began like JSON. */
    MAX_REWIND = 4 * MEBIBYTE,
};
