/* The AVX2 kernels against their portable twins, at the amounts where rounding could tell them apart. */
#include "base/rng.h"
#include "engine/kernels.h"
#include "support/test.h"

enum { WIDTH = 1024, ROUNDS = 100 };

/* One node in eight, alone in its vector, ends at a whole percentage or one unit beside it. */
static Load load_on_the_edge(Arena *arena, Rng *rng)
{
    int64_t *allocatable = arena_new(arena, int64_t, WIDTH), *requested = arena_new(arena, int64_t, WIDTH);
    float *per_unit = arena_new(arena, float, WIDTH), *percent = arena_new(arena, float, WIDTH);
    int64_t request = (int64_t)rng_below(rng, 3);
    for (size_t slot = 0; slot < WIDTH; slot++) {
        allocatable[slot] =
            (int64_t)rng_below(rng, KERNEL_LARGEST_ALLOCATABLE >> rng_below(rng, slot % 8 == slot / 8 % 8 ? 45 : 25));
        int64_t used = allocatable[slot] * (int64_t)rng_below(rng, 110) / 100 + (int64_t)rng_below(rng, 3) - 1;
        if (slot % 8 != slot / 8 % 8)
            used += allocatable[slot] / 300;
        requested[slot] = MAX(used - request, 0);
        per_unit[slot] = percent_per_unit(allocatable[slot]);
        percent[slot] = (float)requested[slot] * per_unit[slot];
    }
    return (Load){allocatable, requested, request, 1 + (int32_t)rng_below(rng, rng_below(rng, 2) ? 100 : 1),
                  per_unit,    percent};
}

TEST(resource_scores_are_the_same_integers)
{
    Rng rng = {1};
    const Kernels *fast = kernels_fastest(), *portable = &portable_kernels;
    for (size_t round = 0; round < ROUNDS; round++) {
        g_auto(Arena) arena = {0};
        const Load loads[] = {load_on_the_edge(&arena, &rng), load_on_the_edge(&arena, &rng),
                              load_on_the_edge(&arena, &rng)};
        int32_t ours[WIDTH] = {0}, theirs[WIDTH] = {0};
        fast->allocation(ours, WIDTH, 3, loads, 1 + round % 3, round % 2);
        portable->allocation(theirs, WIDTH, 3, loads, 1 + round % 3, round % 2);
        assert_memory_equal(ours, theirs, sizeof ours);
        fast->balance(ours, WIDTH, 3, loads[0], loads[1]);
        portable->balance(theirs, WIDTH, 3, loads[0], loads[1]);
        assert_memory_equal(ours, theirs, sizeof ours);
    }
}

/* A box around one node is the tightest, and so the first to fall short. */
TEST(no_node_scores_above_its_bound)
{
    Rng rng = {2};
    const Kernels *both[] = {kernels_fastest(), &portable_kernels};
    for (size_t round = 0; round < ROUNDS; round++) {
        g_auto(Arena) arena = {0};
        const Load loads[AXES] = {load_on_the_edge(&arena, &rng), load_on_the_edge(&arena, &rng)};
        Formula formula = {.allocation_factor = 2, .balance_factor = 3, .favors_used = round % 2};
        Boxes *boxes = arena_new(&arena, Boxes, WIDTH / KERNEL_STRIDE);
        for (Axis axis = 0; axis < AXES; axis++) {
            formula.weights[axis] = loads[axis].weight;
            formula.needs[axis] = formula.requests[axis] = formula.padded_requests[axis] = loads[axis].request;
            for (size_t slot = 0; slot < WIDTH; slot++) {
                Boxes *group = &boxes[slot / KERNEL_STRIDE];
                for (Figure figure = 0; figure < FIGURES; figure++)
                    group->least[figure][axis][slot % KERNEL_STRIDE] = group->most[figure][axis][slot % KERNEL_STRIDE] =
                        figure == FIGURE_PER_UNIT ? loads[axis].percent_per_unit[slot]
                                                  : loads[axis].percent_requested[slot];
            }
        }
        int32_t bounds[WIDTH];
        const RoughFormula rough = formula_roughly(&formula);
        both[round / 2 % 2]->bound(bounds, WIDTH, boxes, &rough);
        for (size_t slot = 0; slot < WIDTH; slot++) {
            bool fits = true, has_both = true;
            for (const Load *load = loads; load < loads + AXES; load++) {
                fits &= load->request == 0 || load_fits(*load, slot);
                has_both &= load->allocatable[slot] > 0;
            }
            int64_t score = 2 * load_allocation_score(loads, AXES, slot, formula.favors_used) +
                            3 * load_balance_score(loads, AXES, slot);
            if (fits)
                assert_in_range(bounds[slot], score, has_both ? score + 2 + 3 : 500);
        }
    }
}

static Point point_at(const Load *loads, size_t slot)
{
    Point point;
    for (Axis axis = 0; axis < AXES; axis++) {
        point.allocatable[axis] = loads[axis].allocatable[slot];
        point.requested[axis] = point.scored[axis] = loads[axis].requested[slot];
    }
    return point;
}

TEST(a_rating_is_right_or_in_doubt)
{
    Rng rng = {3};
    for (size_t round = 0; round < ROUNDS; round++) {
        g_auto(Arena) arena = {0};
        const Load loads[AXES] = {load_on_the_edge(&arena, &rng), load_on_the_edge(&arena, &rng)};
        Formula formula = {.allocation_factor = 2, .balance_factor = 3, .favors_used = round % 2};
        float figures[AXES][FIGURES][WIDTH];
        for (Axis axis = 0; axis < AXES; axis++) {
            formula.weights[axis] = loads[axis].weight;
            formula.requests[axis] = formula.padded_requests[axis] = loads[axis].request;
            memcpy(figures[axis][FIGURE_PER_UNIT], loads[axis].percent_per_unit, sizeof **figures);
            memcpy(figures[axis][FIGURE_REQUESTED], loads[axis].percent_requested, sizeof **figures);
            memcpy(figures[axis][FIGURE_SCORED], loads[axis].percent_requested, sizeof **figures);
        }
        const RoughFormula rough = formula_roughly(&formula);
        for (size_t first = 0; first < WIDTH; first += BITSET_WORD) {
            int32_t scores[BITSET_WORD];
            const Estimates nodes = {{figures[AXIS_CPU][0] + first, figures[AXIS_MEMORY][0] + first}, WIDTH};
            uint64_t doubtful = kernels_fastest()->rate(scores, BITSET_WORD, &nodes, &rough);
            for (size_t i = 0; i < BITSET_WORD; i++) {
                int64_t score = 2 * load_allocation_score(loads, AXES, first + i, formula.favors_used) +
                                3 * load_balance_score(loads, AXES, first + i);
                Point point = point_at(loads, first + i);
                assert_int_equal(formula_score(&formula, &point), score);
                assert_in_range(scores[i], score, doubtful >> i & 1 ? INT32_MAX : score);
            }
        }
    }
}

TEST(both_find_the_same_lead)
{
    Rng rng = {4};
    for (size_t round = 0; round < 10 * ROUNDS; round++) {
        int32_t scores[BITSET_WORD], least = (int32_t)rng_below(&rng, 9);
        for (size_t i = 0; i < BITSET_WORD; i++)
            scores[i] = (int32_t)rng_below(&rng, 1 + round % 9);
        uint64_t asked = (rng_next(&rng) | UINT64_C(1) << 63) >> rng_below(&rng, BITSET_WORD);
        Lead ours = kernels_fastest()->lead(scores, asked, least), theirs = portable_kernels.lead(scores, asked, least);
        assert_int_equal(ours.nodes, theirs.nodes);
        assert_true(ours.nodes ? ours.score == theirs.score : ours.score <= least);
    }
}

TEST(halves_round_away_from_zero)
{
    const double sums[] = {0.49999999999999994, 0.5, 1.5, 2.5, 2.4999999999999996, 0, 1e9 + 0.5, 7};
    const int32_t expected[] = {0, 1, 2, 3, 2, 0, 1000000001, 7};
    const Kernels *both[] = {kernels_fastest(), &portable_kernels};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        int32_t rounded[G_N_ELEMENTS(sums)];
        both[i]->round(rounded, G_N_ELEMENTS(sums), sums);
        assert_memory_equal(rounded, expected, sizeof expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resource_scores_are_the_same_integers), cmocka_unit_test(no_node_scores_above_its_bound),
        cmocka_unit_test(a_rating_is_right_or_in_doubt),         cmocka_unit_test(both_find_the_same_lead),
        cmocka_unit_test(halves_round_away_from_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
