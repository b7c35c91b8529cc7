#include "support/test.h"

#include "api/selector_syntax.h"

TEST(reads_every_form)
{
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {
        {"", true},        {"app=web", true},     {"app == web", true},       {"app=db", false},
        {"app!=db", true}, {"tier!=db", true},    {"app in (db, web)", true}, {"app notin(web)", false},
        {"app", true},     {"! app", false},      {"!tier,app", true},        {"gen>2", true},
        {"gen<3", false},  {"a.io/empty=", true}, {"a.io/empty in ()", true}, {"app=web , gen=4", false},
    };
    g_auto(Arena) arena = {0};
    const LabelSet *labels = labels_in(&arena, test_value(&arena, "{app: web, gen: '3', a.io/empty: ''}"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Selector selector;
        if (!selector_parse(&arena, cases[i].text, &selector, NULL) ||
            selector_matches(&selector, labels) != cases[i].matches)
            fail_msg("%s", cases[i].text);
    }
}

TEST(refuses_what_is_malformed)
{
    static const char *const texts[] = {"=a",      "a=b,", ",",   "a=b=c", "a b", "a in b",
                                        "a in (b", "!a=b", "a>x", "a=b c", "-a",  "a=b/c"};
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        Selector selector;
        g_autoptr(GError) error = NULL;
        if (selector_parse(&arena, texts[i], &selector, &error) || !error)
            fail_msg("%s", texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_form),
        cmocka_unit_test(refuses_what_is_malformed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
