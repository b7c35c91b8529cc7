/* What load_tree.c, which keeps the tree, shares with load_tree_search.c. */
#pragma once
#include "engine/load_tree.h"

enum { LEAF_SIZE = 64 };

/* Short columns. A row stands for nodes that share a word of a Bitset and have equal amounts. The figures from n on are
 * leftovers, which are safe to rate. */
typedef struct {
    size_t n;
    float figures[AXES][FIGURES][LEAF_SIZE];
    uint32_t word[LEAF_SIZE];
    uint64_t members[LEAF_SIZE];
    Point points[LEAF_SIZE];
} Rows;

/* A binary trie over keys that spell a node's size and load. It only brings like nodes together: a search trusts
 * nothing but the boxes, which it bounds eight at a time, since that is quicker than walking down the trie. */
typedef struct Branch {
    struct Branch *children[2]; /* NULL in a leaf. */
    struct Branch *parent;
    uint64_t key;    /* Its keys agree with this one above the digit. */
    unsigned digit;  /* That which chooses the child. */
    unsigned number; /* A leaf's place among the leaves and the boxes. */
    /* Thousands of nodes with equal amounts, such as empty ones, make a leaf of one row that is in no trie. */
    Bitset crowd; /* Its nodes; no words in any other leaf. */
    size_t crowd_size;
    Rows rows[]; /* One in a leaf, which is never empty. */
} Branch;

struct LoadTree {
    const Cluster *cluster;
    Branch *root;
    Table crowds; /* By their amounts. */
    SPAN(Branch *) leaves;
    SPAN(Boxes) boxes; /* Those beyond the leaves' hold leftovers, which are safe to bound. */
    Branch **leaf_of;  /* By slot. */
    uint64_t changes_seen;
};

void load_tree_catch_up(LoadTree *tree, Arena *arena);
