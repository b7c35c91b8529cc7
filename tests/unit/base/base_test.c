#include "base/base64.h"
#include "base/bitset.h"
#include "base/cache.h"
#include "base/rng.h"
#include "base/spelling.h"
#include "support/test.h"

static bool is_same(const void *a, const void *b)
{
    return a == b;
}

TEST(table_finds_what_is_left_after_removals_that_collide)
{
    enum { ITEMS = 200 };
    bool present[ITEMS] = {0};
    Table table = {0};
    Rng rng = {1};
    for (size_t step = 0; step < 5000; step++) {
        size_t i = rng_below(&rng, ITEMS);
        /* Few hashes, at the end of the table, so that runs are long and wrap around. */
        if (present[i])
            table_remove(&table, ~(i % 7), &present[i]);
        else
            table_add(&table, ~(i % 7), &present[i]);
        present[i] = !present[i];
        size_t probe = rng_below(&rng, ITEMS);
        assert_ptr_equal(table_find(&table, ~(probe % 7), is_same, &present[probe]),
                         present[probe] ? &present[probe] : NULL);
    }
    table_clear(&table, NULL);
}

TEST(symbol_lives_as_long_as_a_reference)
{
    Arena arena = {0};
    Symbol held = symbol_in(&arena, "zone"), again = symbol_new("zone");
    assert_ptr_equal(held, again);
    arena_clear(&arena);
    assert_ptr_equal(symbol_find("zone"), again);
    symbol_unref(again);
    assert_null(symbol_find("zone"));
    assert_ptr_equal(symbol_new(""), SYMBOL_EMPTY);
}

TEST(a_kept_symbol_outlasts_every_reference)
{
    symbol_keep("kept for good");
    Arena arena = {0};
    Symbol symbol = symbol_in(&arena, "kept for good");
    symbol_unref(symbol_ref(symbol));
    arena_clear(&arena);
    assert_ptr_equal(symbol_find("kept for good"), symbol);
}

/* Generated names depend on it. */
TEST(hash_takes_the_last_bytes_as_one_number)
{
    const unsigned char bytes[] = "\xf1 bytes of any length \xfe";
    for (size_t size = 0; size < sizeof bytes; size++) {
        uint64_t hash = hash_mix(0, size), word;
        size_t i = 0;
        for (; i + sizeof word <= size; i += sizeof word) {
            memcpy(&word, bytes + i, sizeof word);
            hash = hash_mix(hash, word);
        }
        for (word = 0; i < size; i++)
            word = word << 8 | bytes[i];
        assert_int_equal(hash_bytes(bytes, size), hash_mix(hash, word));
    }
}

TEST(instant_reads_what_the_c_library_writes_for_any_day)
{
    const Instant day = 86400 * INSTANT_SECOND, year_1 = -719162 * day, year_10000 = 2932897 * day;
    for (Instant instant = year_1, read; instant < year_10000; instant += 97 * day + INSTANT_SECOND) {
        g_auto(Arena) arena = {0};
        assert_true(instant_parse(instant_format(&arena, instant), &read));
        assert_int_equal(read, instant);
    }
}

TEST(cache_lets_the_least_recently_used_go_and_keeps_the_pinned)
{
    Cache cache = {0};
    CacheEntry *pinned = cache_add(&cache, CACHE_KEY(1), sizeof(CacheEntry));
    cache_pin(&cache, pinned);
    CacheEntry *used = cache_add(&cache, CACHE_KEY(2), sizeof(CacheEntry));
    cache_add(&cache, CACHE_KEY(2, 0), sizeof(CacheEntry));
    assert_ptr_equal(cache_find(&cache, CACHE_KEY(2)), used);
    cache_trim(&cache, 1);
    assert_null(cache_find(&cache, CACHE_KEY(2, 0)));
    assert_ptr_equal(cache_find(&cache, CACHE_KEY(2)), used);
    cache_trim(&cache, 0);
    assert_ptr_equal(cache_find(&cache, CACHE_KEY(1)), pinned);
    cache_unpin(&cache, pinned);
    cache_trim(&cache, 0);
    assert_int_equal(cache.entries.n, 0);
}

TEST(bitset_walks_and_selects_across_words)
{
    g_auto(Arena) arena = {0};
    const size_t members[] = {0, 63, 64, 200, 255};
    Bitset set = bitset_new(&arena, 256);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        bitset_put(set, members[i], true);
    size_t rank = 0;
    BITSET_EACH (member, set) {
        assert_int_equal(member, members[rank % G_N_ELEMENTS(members)]);
        assert_int_equal(bitset_select(set, rank++), member);
    }
    assert_int_equal(rank, G_N_ELEMENTS(members));
    assert_int_equal(bitset_count(set), rank);
    assert_true(bitset_exceeds(set, rank - 1));
    assert_false(bitset_exceeds(set, rank));
}

TEST(bitset_overlap_sees_a_member_in_any_word)
{
    enum { SIZE = 500 * BITSET_WORD };
    g_auto(Arena) arena = {0};
    Bitset set = bitset_new(&arena, SIZE), other = bitset_new(&arena, SIZE);
    bitset_put(other, 0, true);
    for (size_t member = 1; member < SIZE; member += BITSET_WORD) {
        bitset_clear(set);
        bitset_put(set, member, true);
        assert_int_equal(bitset_overlap(set, other), OVERLAP_NONE);
        assert_int_equal(bitset_overlap(set, set), OVERLAP_ALL);
        bitset_put(set, 0, true);
        assert_int_equal(bitset_overlap(set, other), OVERLAP_PART);
        assert_int_equal(bitset_count(bitset_common(&arena, set, other)), 1);
    }
}

static Bitset some_set(Arena *arena, Rng *rng, size_t size)
{
    Bitset set = bitset_new(arena, size);
    for (size_t count = rng_below(rng, size >> rng_below(rng, 7)); count > 0; count--)
        bitset_put(set, rng_below(rng, size), true);
    return set;
}

/* At each size, so that the words beyond the last whole vector count too. */
TEST(bitset_operations_agree_with_each_member)
{
    Rng rng = {1};
    for (size_t round = 0; round < 200; round++) {
        g_auto(Arena) arena = {0};
        size_t size = (1 + round % 20) * BITSET_WORD, n_both = 0, n_first = 0, limit = rng_below(&rng, size);
        Bitset a = some_set(&arena, &rng, size), b = some_set(&arena, &rng, size), inside = bitset_new(&arena, size);
        Bitset both = bitset_clone(&arena, a), either = bitset_clone(&arena, a), only = bitset_clone(&arena, a);
        Bitset rest = bitset_clone(&arena, a), moved = bitset_new(&arena, size), stayed = bitset_clone(&arena, a);
        Bitset upper = bitset_clone(&arena, a), common = bitset_new(&arena, size);
        bitset_intersect(both, b);
        bitset_unite(either, b);
        bitset_subtract(only, b);
        bitset_move(moved, stayed, b);
        bitset_drop_below(upper, limit);
        Overlap overlap = bitset_cut(rest, b, inside);
        bool has_common = bitset_assign_common(common, a, b);
        for (size_t i = 0; i < size; i++) {
            bool in_a = bitset_has(a, i), in_b = bitset_has(b, i);
            assert_int_equal(bitset_has(both, i) + bitset_has(inside, i) + bitset_has(moved, i) + bitset_has(common, i),
                             4 * (in_a && in_b));
            assert_int_equal(bitset_has(only, i) + bitset_has(rest, i) + bitset_has(stayed, i), 3 * (in_a && !in_b));
            assert_int_equal(bitset_has(either, i), in_a || in_b);
            assert_int_equal(bitset_has(upper, i), in_a && i >= limit);
            assert_true(!in_a || bitset_select(a, n_first) == i);
            n_first += in_a;
            n_both += in_a && in_b;
        }
        assert_int_equal(bitset_count(a), n_first);
        assert_int_equal(has_common + bitset_meets(a, b), 2 * (n_both > 0));
        assert_int_equal(overlap, n_both == 0 ? OVERLAP_NONE : n_both == n_first ? OVERLAP_ALL : OVERLAP_PART);
        assert_int_equal(bitset_overlap(a, b), overlap);
    }
}

TEST(instant_reads_rfc_3339_and_nothing_else)
{
    g_auto(Arena) arena = {0};
    Instant instant = 0;
    assert_true(instant_parse("2024-02-29T23:59:58.5+01:30", &instant));
    assert_int_equal(instant, INT64_C(1709245798500000));
    assert_string_equal(instant_format(&arena, instant), "2024-02-29T22:29:58Z");
    const char *const wrong[] = {"", "2023-02-29T00:00:00Z", "2024-01-01 00:00:00Z", "2024-01-01T24:00:00Z",
                                 "2024-01-01T00:00:00"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(instant_parse(wrong[i], &instant));
    assert_int_equal(instant_after(instant, INT64_MAX), INSTANT_NEVER);
    assert_int_equal(instant_after(instant, -5), instant);
}

TEST(micro_times_have_six_digits)
{
    g_auto(Arena) arena = {0};
    assert_string_equal(instant_format_micro(&arena, 120), "1970-01-01T00:00:00.000120Z");
    assert_string_equal(instant_format_micro(&arena, -1), "1969-12-31T23:59:59.999999Z");
}

TEST(durations_read_as_in_go)
{
    const struct {
        const char *text;
        Duration duration;
    } right[] = {{"0", 0}, {"1h30m", 5400 * INSTANT_SECOND}, {"-1.5ms", -1500}, {".5s", 500000}, {"+2us", 2}};
    Duration duration = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(right); i++) {
        assert_true(duration_parse(right[i].text, &duration));
        assert_int_equal(duration, right[i].duration);
    }
    const char *const wrong[] = {"", "5", "s", "1d", "1e3s", "1..2s", " 1s", "1s ", "0x1s", "1s-1s", "3000000h"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(duration_parse(wrong[i], &duration));
}

TEST(spelling_suggests_only_what_is_close)
{
    Spelling near = {.typed = "noshedule"}, far = {.typed = "Never"};
    const char *const effects[] = {"NoExecute", "NoSchedule", "PreferNoSchedule"};
    for (size_t i = 0; i < G_N_ELEMENTS(effects); i++) {
        spelling_consider(&near, effects[i]);
        spelling_consider(&far, effects[i]);
    }
    assert_string_equal(near.best, "NoSchedule");
    assert_null(far.best);
    assert_int_equal(spelling_distance("Deploymnet", "Deployment"), 1);
}

TEST(base64_keeps_every_byte_in_both_alphabets)
{
    g_auto(Arena) arena = {0};
    const Bytes bytes = {"\xfb\xff\0a", 4};
    assert_string_equal(base64_encode(&arena, bytes), "+/8AYQ==");
    assert_string_equal(base64_url_encode(&arena, bytes), "-_8AYQ");
    const Bytes decoded[] = {base64_decode(&arena, "+/8A\nYQ=="), base64_url_decode(&arena, (Bytes){"-_8AYQ.next", 6})};
    for (size_t i = 0; i < G_N_ELEMENTS(decoded); i++) {
        assert_int_equal(decoded[i].size, bytes.size);
        assert_memory_equal(decoded[i].data, bytes.data, bytes.size + 1);
    }
    assert_string_equal(base64_url_decode(&arena, bytes_of_text("")).data, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_finds_what_is_left_after_removals_that_collide),
        cmocka_unit_test(symbol_lives_as_long_as_a_reference),
        cmocka_unit_test(a_kept_symbol_outlasts_every_reference),
        cmocka_unit_test(hash_takes_the_last_bytes_as_one_number),
        cmocka_unit_test(instant_reads_what_the_c_library_writes_for_any_day),
        cmocka_unit_test(cache_lets_the_least_recently_used_go_and_keeps_the_pinned),
        cmocka_unit_test(bitset_walks_and_selects_across_words),
        cmocka_unit_test(bitset_overlap_sees_a_member_in_any_word),
        cmocka_unit_test(bitset_operations_agree_with_each_member),
        cmocka_unit_test(instant_reads_rfc_3339_and_nothing_else),
        cmocka_unit_test(micro_times_have_six_digits),
        cmocka_unit_test(durations_read_as_in_go),
        cmocka_unit_test(base64_keeps_every_byte_in_both_alphabets),
        cmocka_unit_test(spelling_suggests_only_what_is_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
