/* Each expectation is what kubectl 1.34.3 makes of the text. */
#include "support/test.h"

#include "doc/reader.h"
#include "doc/writer.h"

typedef struct {
    const char *text, *json; /* json is NULL for an error. */
} Case;

static void check(const Case *cases, size_t n)
{
    for (const Case *c = cases; c < cases + n; c++) {
        g_auto(Arena) arena = {0};
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) json = g_string_new("");
        const Value *value = reader_parse(&arena, c->text, &error);
        writer_json(json, value, JSON_COMPACT);
        if (g_strcmp0(value ? json->str : NULL, c->json) != 0)
            fail_msg("%s\ngave %s\nnot  %s", c->text, value ? json->str : error->message,
                     c->json ? c->json : "an error");
    }
}

TEST(words)
{
    static const Case cases[] = {
        {"[y, Y, yes, Yes, YES, on, On, ON]", "[true,true,true,true,true,true,true,true]"},
        {"[n, N, no, No, NO, off, Off, OFF]", "[false,false,false,false,false,false,false,false]"},
        {"[true, True, TRUE, false, False, FALSE]", "[true,true,true,false,false,false]"},
        {"[~, null, Null, NULL]", "[null,null,null,null]"},
        {"a:", "{\"a\":null}"},
        {"[yEs, nULL, t, 'yes', \"null\", =, <<]", "[\"yEs\",\"nULL\",\"t\",\"yes\",\"null\",\"=\",\"<<\"]"},
        {"", "null"},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(numbers)
{
    static const Case cases[] = {
        {"[0755, 0o755, 089, 0x1F, -0x1f, 0b101, -0b11, 0b-1, +7, 1_000]", "[493,493,89,31,-31,5,-3,-1,7,1000]"},
        {"[1e3, 1.0, 1., -0.0, .5, 1.10, 1_0.2_5, 1e-7, 0.000001]", "[1000,1,1,0,0.5,1.1,10.25,1e-7,0.000001]"},
        {"[1234e56, 1e21, 1e20]", "[1.234e+59,1e+21,100000000000000000000]"},
        {"[+9223372036854775807, -9223372036854775808]", "[9223372036854775807,-9223372036854775808]"},
        {"[+1, 18446744073709551615, 1.2345678901234567e18]", "[1,18446744073709552000,1234567890123456800]"},
        {"[0x, 1e999, 0xG, 1e, +, ., ._5, _1]", "[\"0x\",\"1e999\",\"0xG\",\"1e\",\"+\",\".\",\"._5\",\"_1\"]"},
        {"[2024-01-02, 1:30, 1.2.3, 100m, 1Gi]", "[\"2024-01-02\",\"1:30\",\"1.2.3\",\"100m\",\"1Gi\"]"},
        {"a: .inf", NULL},
        {"a: -.Inf", NULL},
        {"a: .NaN", NULL},
        {"{\"a\": [1.0, 1e2, -0, 2.5, 9223372036854775807]}", "{\"a\":[1,100,0,2.5,9223372036854775807]}"},
        {"{\"a\": 9223372036854775808}", "{\"a\":9223372036854776000}"},
        {"{\"a\": 1e999}", NULL},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(keys_become_text)
{
    static const Case cases[] = {
        {"{y: 1, off: 2, 0755: 3, 1.0: 4, 'n': 5}", "{\"true\":1,\"false\":2,\"493\":3,\"1\":4,\"n\":5}"},
        {"{.inf: 1, 1e6: 2, 0.1: 3, 123456789.5: 4}", "{\".inf\":1,\"1e+06\":2,\"0.1\":3,\"1.2345679e+08\":4}"},
        {"'': 1", "{\"\":1}"},
        {"~: 1", NULL},
        {"[1]: 2", NULL},
        {"\"a\\0b\": 1", NULL},
        {"{\"a\\u0000b\": 1}", NULL},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(tags)
{
    static const Case cases[] = {
        {"[!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null '', !x 1, ! 1]", "[\"1\",1,1,true,null,\"1\",\"1\"]"},
        {"[!!binary aGk=, !!binary /w==, !!timestamp 2001-01-01]", "[\"hi\",\"\uFFFD\",\"2001-01-01\"]"},
        {"!!set {a}", "{\"a\":null}"},
        {"!!int x", NULL},
        {"!!int 1.0", NULL},
        {"!!binary aGk", NULL},
        {"!!binary a=Gk", NULL},
        {"!!timestamp x", NULL},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(quotes_and_blocks)
{
    static const Case cases[] = {
        {"\"it\\'s\"", "\"it's\""},
        {"['a\\', \"b\\\\'\", c\\/d, \"e\\\\/\"]", "[\"a\\\\\",\"b\\\\'\",\"c\\\\/d\",\"e\\\\/\"]"},
        {"|\n sed 's/\\//\\'/'", "\"sed 's/\\\\//\\\\'/'\\n\""},
        {"\"a\\/b\"", NULL},
        {"{\"a\": \"\\/\\ud83d\\ude00\\u0000\"}", "{\"a\":\"/\U0001F600\\u0000\"}"},
        {"a: |\r\n  x\r\n  y\r\n", "{\"a\":\"x\\ny\\n\"}"},
        {"a: http://h?q", "{\"a\":\"http://h?q\"}"},
        {"a: [http://h?q]", NULL},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(anchors_and_merges)
{
    static const Case cases[] = {
        {"[&a {k: [1]}, *a]", "[{\"k\":[1]},{\"k\":[1]}]"},
        {"[&a [&a 1], *a]", "[[1],1]"},
        {"{&k a: *k, b: &n 1.0, *n : 2}", "{\"a\":\"a\",\"b\":1,\"1\":2}"},
        {"{a: 1, <<: {a: 2, b: 2}, b: 3}", "{\"a\":2,\"b\":3}"},
        {"[&a {k: 1}, &b {k: 2, m: 2}, {<<: [*a, *b]}]", "[{\"k\":1},{\"k\":2,\"m\":2},{\"k\":1,\"m\":2}]"},
        {"'<<': {a: 1}", "{\"<<\":{\"a\":1}}"},
        {"{\"<<\": {\"a\": 1}}", "{\"<<\":{\"a\":1}}"},
        {"<<: 1", NULL},
        {"[&l [{a: 1}], {<<: *l}]", NULL},
        {"&a [*a]", NULL},
        {"*a", NULL},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(only_one_value)
{
    static const Case cases[] = {
        {"---\nitems: [1]\n---\n", "{\"items\":[1]}"},
        {"a: 1\n---\nb: 2", NULL},
        {"{\"a\": 1}}", NULL},
        {"{a: 1} b", NULL},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(an_alias_is_a_copy)
{
    g_auto(Arena) arena = {0};
    const Value *map = test_value(&arena, "{a: &a {k: 1}, b: *a}");
    value_set_int(&arena, value_get(map, "a"), "k", 2);
    assert_int_equal(value_int(value_at(map, "b.k"), 0), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words),
        cmocka_unit_test(numbers),
        cmocka_unit_test(keys_become_text),
        cmocka_unit_test(tags),
        cmocka_unit_test(quotes_and_blocks),
        cmocka_unit_test(anchors_and_merges),
        cmocka_unit_test(only_one_value),
        cmocka_unit_test(an_alias_is_a_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
