/* What load_tree.c, which keeps the tree, shares with load_tree_search.c. */
#pragma once
#include "engine/load_tree.h"

enum { LEAF_SIZE = 32 };

/* The estimates of a Column. */
typedef enum { FIGURE_PER_UNIT, FIGURE_REQUESTED, FIGURE_SCORED, FIGURES } Figure;

/* Its exact amounts, in the same order. */
typedef enum { AMOUNT_ALLOCATABLE, AMOUNT_REQUESTED, AMOUNT_SCORED } AmountKind;

typedef struct {
    float least[FIGURES][AXES], most[FIGURES][AXES];
} Box;

/* Short columns, for the kernels. A row stands for nodes that share a word of a Bitset and have equal amounts, so that
 * thousands of empty nodes make few rows. The rows from n on hold leftovers, which are safe to score. */
typedef struct {
    size_t n;
    uint32_t word[LEAF_SIZE];
    uint64_t members[LEAF_SIZE];
    float figures[FIGURES][AXES][LEAF_SIZE];
    int64_t amounts[FIGURES][AXES][LEAF_SIZE];
} Rows;

/* A binary trie over keys that spell a node's size and load. The keys only bring like nodes together: a search trusts
 * nothing but the boxes. */
typedef struct Branch {
    Box box;
    struct Branch *children[2]; /* NULL in a leaf. */
    struct Branch *parent;
    uint64_t key;   /* Its keys agree with this one above the digit. */
    unsigned digit; /* That which chooses the child. */
    Rows rows[];    /* One in a leaf, which is never empty. */
} Branch;

struct LoadTree {
    const Cluster *cluster;
    Branch *root;
    Branch **leaf_of; /* By slot. */
    uint64_t changes_seen;
};

void load_tree_catch_up(LoadTree *tree, Arena *arena);
