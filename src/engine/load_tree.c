#include "base/hash.h"
#include "engine/load_tree_parts.h"

static const Column *column_of(const LoadTree *tree, Axis axis)
{
    return axis == AXIS_CPU ? tree->cluster->cpu : tree->cluster->memory;
}

/* One node's part of the columns. */
typedef struct {
    float figures[FIGURES][AXES];
    int64_t amounts[FIGURES][AXES];
} Point;

static Point point_of_node(const LoadTree *tree, size_t slot)
{
    Point point;
    for (Axis axis = 0; axis < AXES; axis++) {
        const Column *column = column_of(tree, axis);
        point.figures[FIGURE_PER_UNIT][axis] = column->percent_per_unit[slot];
        point.figures[FIGURE_REQUESTED][axis] = column->percent_requested[slot];
        point.figures[FIGURE_SCORED][axis] = column->percent_scored[slot];
        point.amounts[AMOUNT_ALLOCATABLE][axis] = column->allocatable[slot];
        point.amounts[AMOUNT_REQUESTED][axis] = column->requested[slot];
        point.amounts[AMOUNT_SCORED][axis] = column->scored[slot];
    }
    return point;
}

static Point point_of_row(const Rows *rows, size_t row)
{
    Point point;
    for (Figure figure = 0; figure < FIGURES; figure++) {
        for (Axis axis = 0; axis < AXES; axis++) {
            point.figures[figure][axis] = rows->figures[figure][axis][row];
            point.amounts[figure][axis] = rows->amounts[figure][axis][row];
        }
    }
    return point;
}

static bool row_is_at(const Rows *rows, size_t row, const Point *point)
{
    for (Figure figure = FIGURES; figure-- > 0;) {
        for (Axis axis = 0; axis < AXES; axis++) {
            if (rows->amounts[figure][axis][row] != point->amounts[figure][axis])
                return false;
        }
    }
    return true;
}

static void write_row(Rows *rows, size_t row, const Point *point, uint32_t word, uint64_t members)
{
    rows->word[row] = word;
    rows->members[row] = members;
    for (Figure figure = 0; figure < FIGURES; figure++) {
        for (Axis axis = 0; axis < AXES; axis++) {
            rows->figures[figure][axis][row] = point->figures[figure][axis];
            rows->amounts[figure][axis][row] = point->amounts[figure][axis];
        }
    }
}

/* Keys. */

/* A key deals out the digits of four numbers in turn, so that nodes with near keys are near in all four: the size and
 * the load of each resource. Twice the size counts as much as 2% more load, about what it makes of a common request. */
enum { SLOT_DIGITS = 16 };

/* The exponent and the first four digits: a logarithm, in sixteenths. */
static uint64_t spell_size(float per_unit)
{
    uint32_t bits;
    memcpy(&bits, &per_unit, sizeof bits);
    return bits >> 19;
}

/* In eighths of a percent. */
static uint64_t spell_load(float percent)
{
    return (uint64_t)CLAMP(percent * 8, 0, 1023);
}

/* Leaves three free places after each digit. */
static uint64_t spaced(uint64_t digits)
{
    digits = (digits | digits << 24) & 0x000000ff000000ff;
    digits = (digits | digits << 12) & 0x000f000f000f000f;
    digits = (digits | digits << 6) & 0x0303030303030303;
    return (digits | digits << 3) & 0x1111111111111111;
}

/* The slot ends it, so the keys of a leaf's rows are never all equal. */
static uint64_t key_of(const Point *point, size_t slot)
{
    uint64_t key = 0;
    for (Axis axis = 0; axis < AXES; axis++) {
        key |= spaced(spell_size(point->figures[FIGURE_PER_UNIT][axis])) << (AXES + axis);
        key |= spaced(spell_load(point->figures[FIGURE_SCORED][axis])) << axis;
    }
    return key << SLOT_DIGITS ^ slot;
}

static unsigned highest_digit(uint64_t number)
{
    return 63 - __builtin_clzll(number);
}

/* Boxes. */

static void fit_box(LoadTree *tree, const Branch *leaf)
{
    const Rows *rows = leaf->rows;
    Boxes *boxes = &tree->boxes.items[leaf->number / KERNEL_STRIDE];
    for (Figure figure = 0; figure < FIGURES; figure++) {
        for (Axis axis = 0; axis < AXES; axis++) {
            const float *values = rows->figures[figure][axis];
            float least = values[0], most = values[0];
            for (size_t row = 1; row < rows->n; row++) {
                least = MIN(least, values[row]);
                most = MAX(most, values[row]);
            }
            boxes->least[figure][axis][leaf->number % KERNEL_STRIDE] = least;
            boxes->most[figure][axis][leaf->number % KERNEL_STRIDE] = most;
        }
    }
}

static void widen_box(LoadTree *tree, const Branch *leaf, const Point *point)
{
    Boxes *boxes = &tree->boxes.items[leaf->number / KERNEL_STRIDE];
    size_t box = leaf->number % KERNEL_STRIDE;
    for (Figure figure = 0; figure < FIGURES; figure++) {
        for (Axis axis = 0; axis < AXES; axis++) {
            boxes->least[figure][axis][box] = MIN(boxes->least[figure][axis][box], point->figures[figure][axis]);
            boxes->most[figure][axis][box] = MAX(boxes->most[figure][axis][box], point->figures[figure][axis]);
        }
    }
}

/* Branches. */

static Branch **link_to(LoadTree *tree, const Branch *branch)
{
    return branch->parent ? &branch->parent->children[branch->parent->children[1] == branch] : &tree->root;
}

/* Without rows as yet. Zeros for leftovers would send the kernels their slow way. */
static Branch *leaf_new(LoadTree *tree, const Point *point)
{
    Branch *leaf = g_malloc(sizeof *leaf + sizeof(Rows));
    *leaf = (Branch){.number = (unsigned)span_push(tree->leaves, leaf)};
    if (leaf->number == tree->boxes.n * KERNEL_STRIDE)
        span_push(tree->boxes, (Boxes){0});
    leaf->rows->n = 0;
    for (size_t row = 0; row < LEAF_SIZE; row++)
        write_row(leaf->rows, row, point, 0, 0);
    return leaf;
}

/* Puts a branch in the place of `old`, with it and `fresh` for children. key is one of fresh's. */
static void fork_at(LoadTree *tree, Branch *old, Branch *fresh, uint64_t key, unsigned digit)
{
    Branch *fork = g_new(Branch, 1);
    *fork = (Branch){.parent = old->parent, .key = key, .digit = digit};
    *link_to(tree, old) = fork;
    fork->children[key >> digit & 1] = fresh;
    fork->children[~key >> digit & 1] = old;
    old->parent = fresh->parent = fork;
}

static void drop_row(Rows *rows, size_t row)
{
    size_t last = --rows->n;
    Point point = point_of_row(rows, last);
    write_row(rows, row, &point, rows->word[last], rows->members[last]);
}

/* Moves out the rows that differ from the first in the highest digit in which any does. */
static void split(LoadTree *tree, Branch *leaf)
{
    Rows *rows = leaf->rows;
    uint64_t keys[LEAF_SIZE], differing = 0;
    for (size_t row = 0; row < LEAF_SIZE; row++) {
        Point point = point_of_row(rows, row);
        keys[row] = key_of(&point, (size_t)rows->word[row] * BITSET_WORD + __builtin_ctzll(rows->members[row]));
        differing |= keys[row] ^ keys[0];
    }
    unsigned digit = highest_digit(differing);
    Point first = point_of_row(rows, 0);
    Branch *other = leaf_new(tree, &first);
    for (size_t row = LEAF_SIZE; row-- > 0;) {
        if (!((keys[row] ^ keys[0]) >> digit))
            continue;
        Point point = point_of_row(rows, row);
        write_row(other->rows, other->rows->n++, &point, rows->word[row], rows->members[row]);
        for (uint64_t left = rows->members[row]; left; left &= left - 1)
            tree->leaf_of[(size_t)rows->word[row] * BITSET_WORD + __builtin_ctzll(left)] = other;
        drop_row(rows, row);
    }
    fit_box(tree, leaf);
    fit_box(tree, other);
    fork_at(tree, leaf, other, keys[0] ^ UINT64_C(1) << digit, digit);
}

static Branch *leaf_for(LoadTree *tree, const Point *point, uint64_t key)
{
    if (!tree->root)
        tree->root = leaf_new(tree, point);
    Branch *branch = tree->root;
    while (branch->children[0]) {
        uint64_t differing = key ^ branch->key;
        if (differing >> branch->digit > 1) {
            Branch *leaf = leaf_new(tree, point);
            fork_at(tree, branch, leaf, key, highest_digit(differing));
            return leaf;
        }
        branch = branch->children[key >> branch->digit & 1];
    }
    return branch;
}

static void cut_from_trie(LoadTree *tree, Branch *leaf)
{
    Branch *parent = leaf->parent;
    if (!parent) {
        tree->root = NULL;
        return;
    }
    Branch *sibling = parent->children[parent->children[0] == leaf];
    *link_to(tree, parent) = sibling;
    sibling->parent = parent->parent;
    g_free(parent);
}

static void free_leaf(LoadTree *tree, Branch *leaf)
{
    Branch *last = tree->leaves.items[--tree->leaves.n];
    tree->leaves.items[leaf->number] = last;
    last->number = leaf->number;
    fit_box(tree, last);
    g_free(leaf->crowd.words);
    g_free(leaf);
}

/* Crowds. */

enum { SMALLEST_CROWD = LEAF_SIZE / 2 };

static uint64_t hash_point(const Point *point)
{
    return hash_bytes(point->amounts, sizeof point->amounts);
}

static bool crowd_is_at(const void *leaf, const void *point)
{
    return row_is_at(((const Branch *)leaf)->rows, 0, point);
}

static bool are_all_at(const Rows *rows, const Point *point)
{
    for (size_t row = 0; row < rows->n; row++) {
        if (!row_is_at(rows, row, point))
            return false;
    }
    return true;
}

static void make_crowd(LoadTree *tree, Branch *leaf, const Point *point)
{
    size_t n_words = tree->cluster->present.n_words;
    cut_from_trie(tree, leaf);
    leaf->crowd = (Bitset){g_new0(uint64_t, n_words), n_words};
    for (size_t row = 0; row < leaf->rows->n; row++)
        leaf->crowd.words[leaf->rows->word[row]] |= leaf->rows->members[row];
    leaf->crowd_size = bitset_count(leaf->crowd);
    leaf->rows->n = 1;
    table_add(&tree->crowds, hash_point(point), leaf);
}

/* Nodes. */

static void add_node(LoadTree *tree, size_t slot, const Point *point)
{
    Branch *leaf = table_find(&tree->crowds, hash_point(point), crowd_is_at, point);
    if (leaf) {
        tree->leaf_of[slot] = leaf;
        bitset_put(leaf->crowd, slot, true);
        leaf->crowd_size++;
        return;
    }
    leaf = tree->leaf_of[slot] = leaf_for(tree, point, key_of(point, slot));
    Rows *rows = leaf->rows;
    uint32_t word = (uint32_t)(slot / BITSET_WORD);
    uint64_t member = UINT64_C(1) << slot % BITSET_WORD;
    for (size_t row = 0; row < rows->n; row++) {
        if (rows->word[row] == word && row_is_at(rows, row, point)) {
            rows->members[row] |= member;
            return;
        }
    }
    write_row(rows, rows->n++, point, word, member);
    if (rows->n == 1)
        fit_box(tree, leaf);
    else if (rows->n < LEAF_SIZE)
        widen_box(tree, leaf, point);
    else if (are_all_at(rows, point))
        make_crowd(tree, leaf, point);
    else
        split(tree, leaf);
}

/* One that has dwindled goes back into the trie, or memory could grow with the square of the nodes. */
static void leave_crowd(LoadTree *tree, Branch *leaf, size_t slot)
{
    bitset_put(leaf->crowd, slot, false);
    if (--leaf->crowd_size >= SMALLEST_CROWD)
        return;
    Point point = point_of_row(leaf->rows, 0);
    table_remove(&tree->crowds, hash_point(&point), leaf);
    BITSET_EACH (member, leaf->crowd)
        add_node(tree, member, &point);
    free_leaf(tree, leaf);
}

static void leave_row(LoadTree *tree, Branch *leaf, size_t row, size_t slot)
{
    leaf->rows->members[row] &= ~(UINT64_C(1) << slot % BITSET_WORD);
    if (leaf->rows->members[row])
        return;
    drop_row(leaf->rows, row);
    if (leaf->rows->n > 0) {
        fit_box(tree, leaf);
        return;
    }
    cut_from_trie(tree, leaf);
    free_leaf(tree, leaf);
}

static size_t row_of(const Rows *rows, size_t slot)
{
    size_t row = 0;
    while (rows->word[row] != slot / BITSET_WORD || !(rows->members[row] >> slot % BITSET_WORD & 1))
        row++;
    return row;
}

static void read_node(LoadTree *tree, size_t slot)
{
    bool is_present = bitset_has(tree->cluster->present, slot);
    Point point = point_of_node(tree, slot);
    Branch *leaf = tree->leaf_of[slot];
    if (leaf) {
        size_t row = leaf->crowd.words ? 0 : row_of(leaf->rows, slot);
        if (is_present && row_is_at(leaf->rows, row, &point))
            return;
        tree->leaf_of[slot] = NULL;
        if (leaf->crowd.words)
            leave_crowd(tree, leaf, slot);
        else
            leave_row(tree, leaf, row, slot);
    }
    if (is_present)
        add_node(tree, slot, &point);
}

void load_tree_catch_up(LoadTree *tree, Arena *arena)
{
    Slots changed = cluster_changed_since(tree->cluster, tree->changes_seen, arena);
    SPAN_EACH (slot, changed)
        read_node(tree, *slot);
    tree->changes_seen = tree->cluster->n_changes;
}

LoadTree *load_tree_new(const Cluster *cluster)
{
    LoadTree *tree = g_new0(LoadTree, 1);
    tree->cluster = cluster;
    tree->leaf_of = g_new0(Branch *, cluster->width);
    return tree;
}

static void free_branch(void *untyped)
{
    Branch *branch = untyped;
    if (!branch)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(branch->children); i++)
        free_branch(branch->children[i]);
    g_free(branch->crowd.words);
    g_free(branch);
}

void load_tree_free(LoadTree *tree)
{
    if (!tree)
        return;
    free_branch(tree->root);
    table_clear(&tree->crowds, free_branch);
    g_free(tree->leaves.items);
    g_free(tree->boxes.items);
    g_free(tree->leaf_of);
    g_free(tree);
}
