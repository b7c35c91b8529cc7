#include "base/pool.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(things_never_overlap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
