#include "doc/packed.h"
#include "doc/vocabulary.h"
#include "support/test.h"

static void expect_round_trip(Arena *arena, const char *text)
{
    Value *map = value_new(arena, VALUE_MAP);
    value_set_text(arena, map, text, text);
    assert_true(value_equal(packed_open(arena, packed_new(arena, map)), map));
}

TEST(a_word_of_the_vocabulary_takes_one_byte)
{
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < VOCABULARY_SIZE; i++) {
        Value *map = value_new(&arena, VALUE_MAP);
        value_set_text(&arena, map, vocabulary[i].text, vocabulary[i].text);
        assert_int_equal(packed_new(&arena, map).size, 5); /* Two tags, two words and the end. */
        expect_round_trip(&arena, vocabulary[i].text);
    }
}

TEST(other_text_is_kept_whatever_its_length_and_likeness)
{
    g_auto(Arena) arena = {0};
    for (int length = 0; length < 300; length++)
        expect_round_trip(&arena, arena_printf(&arena, "%*s", length, ""));
    for (size_t i = 0; i < VOCABULARY_SIZE; i++) {
        char *changed = arena_strdup(&arena, vocabulary[i].text);
        changed[vocabulary[i].length / 2] = '?';
        expect_round_trip(&arena, changed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_word_of_the_vocabulary_takes_one_byte),
        cmocka_unit_test(other_text_is_kept_whatever_its_length_and_likeness),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
