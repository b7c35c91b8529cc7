#include "support/test.h"

#include "base/rng.h"
#include "doc/input_limits.h"
#include "support/reading.h"

#define PICK(rng, choices) (choices)[rng_below(rng, G_N_ELEMENTS(choices))]

/* S stands for a string, I for a number, K for a key of managedFields, and ~ for where kubectl would start a line. */
static const char *const shapes[] = {
    "{~'apiVersion':'v1',~'kind':'Pod',~'metadata':{~'name':S,~'labels':{~'a\\'{':S~}~},~'n':[~I,~S,~true,~[],~{}~]~}",
    "{~'apiVersion':'v1',~'kind':'Pod',~'metadata':{~'name':S,~'labels':{~'b':S~}~},~'n':I~}",
    "{~'apiVersion':'v1',~'kind':'Pod',~'metadata':{~'name':I,~'7':null~},~'ratio':-1.5e3,~'n':I~}",
    "{~'apiVersion':'v1',~'kind':'Node',~'metadata':{~'name':S,~'labels':{~'b':S~}~},~'n':I~}",
    "{~'apiVersion':'v1',~'kind':'Pod',~'one':{~'.':{},~K:{~K:I~}~},~'two':{~K:S,~K:S~},~'k':{~'k:':1~}~}",
    "{~'metadata':{~'name':S~},~'spec':{~'kind':S~}~}",
    "{~'kind':I,~'apiVersion':S~}",
    "{~'apiVersion':'v1',~'kind':'Pod',~'twice':S,~'twice':I~}",
    "{~'apiVersion':'v1',~'kind':'List',~'items':[~{~'apiVersion':'v1',~'kind':'Pod',~'a':S~}~]~}",
    "{}",
    "[S]",
    "S",
};

static const char *const usual_strings[] = {
    "",
    "a",
    "web-1",
    "fifteen letters",
    "sixteen letters!",
    "more than thirty-two letters, in all",
    "},{]",
    "\\\\",
    "\\\"a\\\"\\n",
    "\\u003c\\u00e9\\uffff\\/",
    "ünï 漢 😀",
    "\x7f",
};
static const char *const odd_strings[] = {"\\u0000", "\\ud83d\\ude00", "\\ud83d", "\\udc00x", "\\u12", "\\x", "\t"};
static const char *const usual_keys[] = {"k:", "k:{\\\"ip\\\":\\\"10.0.0.1\\\"}", "k:a", "k:b", "k:c", "k:d"};
static const char *const odd_keys[] = {".", "k", "", "\\u006b:a", "k:\\u0000"};
static const char *const usual_numbers[] = {"0", "-0", "7", "-12", "8080", "999999999999999999"};
static const char *const odd_numbers[] = {"1.0", "1e3", "0.5", "9223372036854775808", "1e999", "01", "-", "1.", "2E"};

static const struct {
    const char *start, *between, *end;
} frames[] = {
    {"{~'apiVersion':'v1',~'items':[~", ",~", "~],~'kind':'List'~}"},
    {"{~'kind':'PodList',~'apiVersion':'v1',~'items':[~", "~,", "~]~}"},
    {"{~'items':[~", ", ", "~],~'apiVersion':'v1',~'kind':'PodList'~}~{'kind':'A'}"},
    {"{~'items':[~", ",", "~],~'kind':'Shelf'~}"},
    {"{'items':[", ",~", "], kind: List}"},
    {"{'kind':'A'}~", "\n", "~"},
};

typedef struct {
    Rng rng;
    GString *text;
    const char *newline;
    size_t odds; /* Against an odd string or number; 0 for none. */
} Author;

static void put(Author *author, const char *pattern)
{
    Rng *rng = &author->rng;
    for (const char *at = pattern; *at; at++) {
        bool is_blank = at == pattern || strchr(":[~", at[-1]);
        bool is_odd = author->odds && rng_below(rng, author->odds) == 0;
        if (*at == 'S' && is_blank)
            g_string_append_printf(author->text, "\"%s\"", is_odd ? PICK(rng, odd_strings) : PICK(rng, usual_strings));
        else if (*at == 'K')
            g_string_append_printf(author->text, "\"%s\"", is_odd ? PICK(rng, odd_keys) : PICK(rng, usual_keys));
        else if (*at == 'I' && is_blank)
            g_string_append(author->text, is_odd ? PICK(rng, odd_numbers) : PICK(rng, usual_numbers));
        else if (*at == '~')
            g_string_append(author->text, author->newline);
        else
            g_string_append_c(author->text, *at == '\'' ? '"' : *at);
    }
}

/* Its items are of n_shapes shapes, from first_shape on. */
static void put_list(Author *author, size_t frame, size_t n_items, size_t first_shape, size_t n_shapes)
{
    put(author, frames[frame].start);
    for (size_t i = 0; i < n_items; i++) {
        put(author, i > 0 ? frames[frame].between : "");
        put(author, shapes[(first_shape + rng_below(&author->rng, n_shapes)) % G_N_ELEMENTS(shapes)]);
    }
    put(author, frames[frame].end);
}

static void damage(Rng *rng, GString *text)
{
    static const char bytes[] = "\"\\{}[],: \n01-.ex\t\xff";
    size_t at = rng_below(rng, text->len), how = rng_below(rng, 8);
    if (how == 0)
        g_string_truncate(text, at + 1);
    else if (how < 3 && text->len > 1)
        g_string_erase(text, (gssize)at, 1);
    else if (how < 6)
        g_string_insert_c(text, (gssize)at, PICK(rng, bytes));
    else
        text->str[at] = PICK(rng, bytes);
}

static const char *const newlines[] = {"", " ", "\n        ", "\r\n\t"};

TEST(damaged_lists_are_read_as_the_parser_reads_them)
{
    enum { N_SEEDS = 600 };
    size_t n_alike = 0;
    for (uint64_t seed = 0; seed < N_SEEDS; seed++) {
        g_autoptr(GString) text = g_string_new(NULL);
        Author author = {{seed}, text, newlines[seed % G_N_ELEMENTS(newlines)], 40};
        Rng *rng = &author.rng;
        put_list(&author, rng_below(rng, G_N_ELEMENTS(frames)), 18, rng_below(rng, 2) * seed, 1 + rng_below(rng, 4));
        for (size_t n = rng_below(rng, 3); n > 0; n--)
            damage(rng, text);
        n_alike += reading_compare(&(Reading){bytes_of_string(text), .wants_thread = seed % 7 == 0});
    }
    assert_true(n_alike > N_SEEDS);
}

TEST(all_but_the_first_few_fit_a_stencil_wherever_the_text_is_cut)
{
    enum { N_ITEMS = 1200, N_SHAPES = 4 };
    static const size_t pieces[] = {0, 1, 61, 4099};
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        put_list(&(Author){{i}, text, newlines[i]}, i == 3 ? 5 : 0, N_ITEMS, 0, N_SHAPES);
        size_t n_alike = reading_compare(&(Reading){bytes_of_string(text), pieces[i], .wants_thread = i % 2 == 0});
        assert_in_range(n_alike, N_ITEMS - 3 * N_SHAPES, N_ITEMS);
    }
}

TEST(the_start_of_a_long_text_is_read_again_for_yaml_or_a_hint)
{
    static const char *const ends[] = {", {kind: A}], kind: List}", ",\n{'a': 1,}\n{{ end }}", "\n// why\n]]}"};
    g_autofree char *filler = g_strnfill(20000, 'x');
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autoptr(GString) text = g_string_new("\xEF\xBB\xBF{\"items\":[{\"a\":\"\xff\"}");
        for (int n = 0; n < 12; n++)
            g_string_append_printf(text, ",\n{\"apiVersion\":\"v1\",\"kind\":\"A\",\"a\":\"%s\"}", filler);
        g_string_append(text, ends[i]);
        assert_int_equal(reading_compare(&(Reading){bytes_of_string(text)}), 11);
    }
}

/* The thread is far ahead by then, or waits for room. */
TEST(the_sink_can_stop_the_reading)
{
    g_autofree char *filler = g_strnfill(100000, 'x');
    g_autoptr(GString) text = g_string_new("{\"items\":[{}");
    while (text->len < 10 * MEBIBYTE)
        g_string_append_printf(text, ",{\"apiVersion\":\"v1\",\"kind\":\"A\",\"a\":\"%s\"}", filler);
    for (int wants_thread = 0; wants_thread <= 1; wants_thread++)
        assert_int_equal(reading_compare(&(Reading){bytes_of_string(text), 0, 4, wants_thread}), 3);
}

TEST(what_is_near_a_limit_is_left_to_the_parser)
{
    static const struct {
        size_t nesting, length, n_alike;
    } cases[] = {{50, 1, 2}, {MAX_NESTING - 3, 1, 0}, {MAX_NESTING - 2, 1, 0}, {1, 300000, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *open = g_strnfill(cases[i].nesting, '['), *close = g_strnfill(cases[i].nesting, ']');
        g_autofree char *filler = g_strnfill(cases[i].length, '}');
        g_autoptr(GString) text = g_string_new("{\"kind\":\"List\",\"items\":[{}");
        for (int n = 0; n < 3; n++)
            g_string_append_printf(text, ",{\"apiVersion\":\"v1\",\"kind\":\"A\",\"a\":%s\"%s\"%s}", open, filler,
                                   close);
        g_string_append(text, "]}");
        assert_int_equal(reading_compare(&(Reading){bytes_of_string(text)}), cases[i].n_alike);
    }
}

TEST(a_place_with_too_many_alternatives_gets_no_more)
{
    enum { N_KEYS = 300 };
    g_autoptr(GString) text = g_string_new("{\"kind\":\"List\",\"items\":[{}");
    for (int i = 0; i < 2 * N_KEYS; i++)
        g_string_append_printf(text, ",{\"apiVersion\":\"v1\",\"kind\":\"A\",\"k%d\":\"%d\"}", i / 2, i);
    g_string_append(text, "]}");
    assert_in_range(reading_compare(&(Reading){bytes_of_string(text)}), N_KEYS / 2, N_KEYS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_lists_are_read_as_the_parser_reads_them),
        cmocka_unit_test(all_but_the_first_few_fit_a_stencil_wherever_the_text_is_cut),
        cmocka_unit_test(the_start_of_a_long_text_is_read_again_for_yaml_or_a_hint),
        cmocka_unit_test(the_sink_can_stop_the_reading),
        cmocka_unit_test(what_is_near_a_limit_is_left_to_the_parser),
        cmocka_unit_test(a_place_with_too_many_alternatives_gets_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
