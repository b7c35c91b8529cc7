/* Planes against the column that they stand for. */
#include "base/rng.h"
#include "engine/planes.h"
#include "support/test.h"

enum { WIDTH = 9 * BITSET_WORD, ROUNDS = 64, STEPS = 9 };

static int32_t some_number(Rng *rng, size_t digits)
{
    return (int32_t)(rng_next(rng) >> (64 - digits));
}

static Bitset some_nodes(Arena *arena, Rng *rng)
{
    Bitset nodes = bitset_new(arena, WIDTH);
    for (size_t count = 1 + rng_below(rng, WIDTH >> rng_below(rng, 9)); count > 0; count--)
        bitset_put(nodes, rng_below(rng, WIDTH), true);
    return nodes;
}

static void check_answers(Planes *planes, const int32_t *column, Bitset nodes, int64_t limit, Arena *arena)
{
    Bitset highest = bitset_clone(arena, nodes), lowest = bitset_clone(arena, nodes);
    Range range = portable_kernels.range(column, nodes);
    assert_int_equal(planes_keep_highest(planes, highest), range.most);
    assert_int_equal(planes_keep_lowest(planes, lowest), range.least);
    bool compares = planes->n < 32 && limit >= 0 && limit <= INT32_MAX;
    PlaneComparison sides = {0};
    for (size_t i = 0; compares && i <= (size_t)limit % 2; i++)
        sides = planes_compare(planes, (int32_t)limit, arena);
    uint32_t varying = planes_varying_digits(planes, nodes);
    for (size_t slot = 0; slot < WIDTH; slot++) {
        bool is_member = bitset_has(nodes, slot);
        assert_int_equal(planes_get(planes, slot), column[slot]);
        assert_int_equal(bitset_has(highest, slot), is_member && column[slot] == range.most);
        assert_int_equal(bitset_has(lowest, slot), is_member && column[slot] == range.least);
        assert_true(!is_member || ((uint32_t)(column[slot] ^ range.most) & ~varying) == 0);
        if (compares) {
            assert_int_equal(bitset_has(sides.at, slot), column[slot] == limit);
            assert_int_equal(bitset_has(sides.above, slot), column[slot] > limit);
        }
    }
}

TEST(planes_answer_as_a_column_would)
{
    Rng rng = {1};
    size_t marks = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        g_auto(Arena) arena = {0};
        g_auto(Planes) planes = planes_new(WIDTH);
        size_t digits = 1 + round / 2; /* With 32 there are negative numbers. */
        int32_t column[WIDTH];
        for (size_t slot = 0; slot < WIDTH; slot++)
            column[slot] = some_number(&rng, (digits + 1) / 2);
        planes_read_column(&planes, round % 2 ? kernels_fastest() : &portable_kernels, column);
        Bitset nodes = some_nodes(&arena, &rng);
        for (size_t step = 0; step < STEPS; step++) {
            /* The same question twice sets the mark, which the changes after it must keep right. */
            for (size_t i = 0; step % 3 == 0 && i < WIDTH / 8; i++) {
                uint32_t slot = (uint32_t)rng_below(&rng, WIDTH);
                int32_t number = some_number(&rng, 1 + rng_below(&rng, digits));
                if (i % 2)
                    planes_set(&planes, slot, number);
                else
                    planes_change(&planes, &(Group){.slots = {&slot, 1}}, column[slot], number);
                column[slot] = number;
            }
            /* In the first steps the comparisons set the mark, and in the last ones the highest number does. */
            int64_t limit = step < 6 ? (int64_t)column[0] - 1 + (int64_t)(round % 3) : -1;
            check_answers(&planes, column, step % 4 == 3 ? some_nodes(&arena, &rng) : nodes, limit, &arena);
        }
        marks += planes.at_mark.words != NULL;
    }
    assert_true(marks > ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(planes_answer_as_a_column_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
