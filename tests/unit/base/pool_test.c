/* Under the sanitizers the program's pool leaves everything to malloc. This test has its own, which uses the bins. */
#undef BERTH_CHECKS_LEAKS
#define BERTH_CHECKS_LEAKS 0
#include "base/pool.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/rng.h"
#include "support/test.h"

typedef struct {
    unsigned char *bytes;
    size_t size;
} Held;

static void check_and_give(Held *held, unsigned char mark)
{
    for (size_t i = 0; i < held->size; i++)
        assert_int_equal(held->bytes[i], mark);
    pool_give(held->bytes, held->size);
}

TEST(things_never_overlap)
{
    Held all[256];
    Rng rng = {1};
    for (size_t turn = 0; turn < 8 * G_N_ELEMENTS(all); turn++) {
        bool is_first = turn < G_N_ELEMENTS(all);
        unsigned char place = is_first ? turn : rng_below(&rng, G_N_ELEMENTS(all));
        if (!is_first)
            check_and_give(&all[place], place);
        size_t size = rng_below(&rng, 600);
        unsigned char *bytes = pool_alloc(size);
        assert_int_equal((uintptr_t)bytes % 8, 0);
        for (size_t i = 0; i < size; i++)
            assert_int_equal(bytes[i], 0);
        all[place] = (Held){memset(bytes, place, size), size};
    }
    for (size_t place = 0; place < G_N_ELEMENTS(all); place++)
        check_and_give(&all[place], place);
}

TEST(things_of_one_size_lie_side_by_side_and_take_each_others_place)
{
    char *first = pool_take(32), *second = pool_take(32);
    assert_ptr_equal(second, first + 32);
    pool_give(first, 32);
    assert_ptr_equal(pool_take(17), first);
    pool_give(first, 17);
    pool_give(second, 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(things_of_one_size_lie_side_by_side_and_take_each_others_place), /* While the bins are new. */
        cmocka_unit_test(things_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
