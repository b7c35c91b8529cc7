#include "base/hash.h"
#include "engine/column.h"
#include "engine/load_tree_parts.h"

/* Rows. */

static Figures figures_of_row(const Rows *rows, size_t row)
{
    Figures figures;
    EACH_FIGURE (figure, axis)
        figures.of[figure][axis] = rows->figures[axis][figure][row];
    return figures;
}

static void copy_row(Rows *to, size_t place, const Rows *from, size_t row)
{
    EACH_FIGURE (figure, axis)
        to->figures[axis][figure][place] = from->figures[axis][figure][row];
    to->word[place] = from->word[row];
    to->members[place] = from->members[row];
    to->points[place] = from->points[row];
}

static void drop_row(Rows *rows, size_t row)
{
    copy_row(rows, row, rows, --rows->n);
}

static size_t first_slot(size_t word, uint64_t members)
{
    return word * BITSET_WORD + __builtin_ctzll(members);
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
static uint64_t key_of(const Figures *figures, size_t slot)
{
    uint64_t key = 0;
    for (Axis axis = 0; axis < AXES; axis++) {
        key |= spaced(spell_size(figures->of[FIGURE_PER_UNIT][axis])) << (AXES + axis);
        key |= spaced(spell_load(figures->of[FIGURE_SCORED][axis])) << axis;
    }
    return key << SLOT_DIGITS ^ slot;
}

static unsigned highest_digit(uint64_t number)
{
    return 63 - __builtin_clzll(number);
}

/* Boxes. */

static Boxes *boxes_of(const LoadTree *tree, const Branch *leaf)
{
    return &tree->boxes.items[leaf->number / KERNEL_STRIDE];
}

static void fit_side(LoadTree *tree, const Branch *leaf, Figure figure, Axis axis)
{
    const float *values = leaf->rows->figures[axis][figure];
    float least = values[0], most = least;
    for (size_t row = 1; row < leaf->rows->n; row++) {
        least = MIN(least, values[row]);
        most = MAX(most, values[row]);
    }
    boxes_of(tree, leaf)->least[figure][axis][leaf->number % KERNEL_STRIDE] = least;
    boxes_of(tree, leaf)->most[figure][axis][leaf->number % KERNEL_STRIDE] = most;
}

static void fit_box(LoadTree *tree, const Branch *leaf)
{
    EACH_FIGURE (figure, axis)
        fit_side(tree, leaf, figure, axis);
}

static void widen_box(LoadTree *tree, const Branch *leaf, const Figures *added)
{
    Boxes *boxes = boxes_of(tree, leaf);
    size_t box = leaf->number % KERNEL_STRIDE;
    EACH_FIGURE (figure, axis) {
        boxes->least[figure][axis][box] = MIN(boxes->least[figure][axis][box], added->of[figure][axis]);
        boxes->most[figure][axis][box] = MAX(boxes->most[figure][axis][box], added->of[figure][axis]);
    }
}

/* A side can shrink only if the row that left was at one of its ends, and not at both. */
static void shrink_box(LoadTree *tree, const Branch *leaf, const Figures *gone)
{
    const Boxes *boxes = boxes_of(tree, leaf);
    size_t box = leaf->number % KERNEL_STRIDE;
    EACH_FIGURE (figure, axis) {
        float value = gone->of[figure][axis];
        if ((value == boxes->least[figure][axis][box]) != (value == boxes->most[figure][axis][box]))
            fit_side(tree, leaf, figure, axis);
    }
}

/* Branches. */

static Branch **link_to(LoadTree *tree, const Branch *branch)
{
    return branch->parent ? &branch->parent->children[branch->parent->children[1] == branch] : &tree->root;
}

/* Without rows as yet. */
static Branch *leaf_new(LoadTree *tree)
{
    Branch *leaf = g_malloc(sizeof *leaf + sizeof(Rows));
    *leaf = (Branch){.number = (unsigned)span_push(tree->leaves, leaf)};
    if (leaf->number == tree->boxes.n * KERNEL_STRIDE)
        span_push(tree->boxes, (Boxes){0});
    leaf->rows->n = 0;
    memset(leaf->rows->figures, 0, sizeof leaf->rows->figures);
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

/* Moves out the rows that differ from the first in the highest digit in which any does. */
static void split(LoadTree *tree, Branch *leaf)
{
    Rows *rows = leaf->rows;
    uint64_t keys[LEAF_SIZE], differing = 0;
    for (size_t row = 0; row < LEAF_SIZE; row++) {
        Figures figures = figures_of_row(rows, row);
        keys[row] = key_of(&figures, first_slot(rows->word[row], rows->members[row]));
        differing |= keys[row] ^ keys[0];
    }
    unsigned digit = highest_digit(differing);
    Branch *other = leaf_new(tree);
    for (size_t row = LEAF_SIZE; row-- > 0;) {
        if (!((keys[row] ^ keys[0]) >> digit))
            continue;
        copy_row(other->rows, other->rows->n++, rows, row);
        for (uint64_t left = rows->members[row]; left; left &= left - 1)
            tree->leaf_of[first_slot(rows->word[row], left)] = other;
        drop_row(rows, row);
    }
    fit_box(tree, leaf);
    fit_box(tree, other);
    fork_at(tree, leaf, other, keys[0] ^ UINT64_C(1) << digit, digit);
}

static Branch *leaf_for(LoadTree *tree, uint64_t key)
{
    if (!tree->root)
        tree->root = leaf_new(tree);
    Branch *branch = tree->root;
    while (branch->children[0]) {
        uint64_t differing = key ^ branch->key;
        if (differing >> branch->digit > 1) {
            Branch *leaf = leaf_new(tree);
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

enum { ROWS_OF_CROWD = LEAF_SIZE / 2, SMALLEST_CROWD = ROWS_OF_CROWD / 2 };

static uint64_t hash_point(const Point *point)
{
    return hash_bytes(point, sizeof *point);
}

static bool crowd_is_at(const void *leaf, const void *point)
{
    return points_equal(((const Branch *)leaf)->rows->points, point);
}

static bool are_all_at(const Rows *rows, const Point *point)
{
    for (size_t row = 0; row < rows->n; row++) {
        if (!points_equal(&rows->points[row], point))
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
    Figures figures = figures_of_point(point);
    leaf = tree->leaf_of[slot] = leaf_for(tree, key_of(&figures, slot));
    Rows *rows = leaf->rows;
    uint32_t word = (uint32_t)(slot / BITSET_WORD);
    uint64_t member = UINT64_C(1) << slot % BITSET_WORD;
    size_t row = 0;
    for (; row < rows->n; row++) {
        if (rows->word[row] == word && points_equal(&rows->points[row], point)) {
            rows->members[row] |= member;
            return;
        }
    }
    EACH_FIGURE (figure, axis)
        rows->figures[axis][figure][row] = figures.of[figure][axis];
    rows->word[row] = word;
    rows->members[row] = member;
    rows->points[row] = *point;
    rows->n++;
    if (rows->n == 1)
        fit_box(tree, leaf);
    else if (rows->n >= ROWS_OF_CROWD && are_all_at(rows, point))
        make_crowd(tree, leaf, point);
    else if (rows->n < LEAF_SIZE)
        widen_box(tree, leaf, &figures);
    else
        split(tree, leaf);
}

/* One that has dwindled goes back into the trie, or memory could grow with the square of the nodes. */
static void leave_crowd(LoadTree *tree, Branch *leaf, size_t slot)
{
    bitset_put(leaf->crowd, slot, false);
    if (--leaf->crowd_size >= SMALLEST_CROWD)
        return;
    Point point = leaf->rows->points[0];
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
    Figures gone = figures_of_row(leaf->rows, row);
    drop_row(leaf->rows, row);
    if (leaf->rows->n > 0) {
        shrink_box(tree, leaf, &gone);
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
    Point point = columns_point(tree->cluster, slot);
    Branch *leaf = tree->leaf_of[slot];
    if (leaf) {
        size_t row = leaf->crowd.words ? 0 : row_of(leaf->rows, slot);
        if (is_present && points_equal(&leaf->rows->points[row], &point))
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
