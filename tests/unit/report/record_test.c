#include "report/record.h"
#include "support/test.h"

static void write_by_parts(Record *record, const Value *whole)
{
    VALUE_EACH (member, whole) {
        if (!value_is(member, VALUE_LIST)) {
            record_member(record, member->key, member);
            continue;
        }
        record_begin_list(record, member->key);
        VALUE_EACH (item, member)
            record_item(record, item);
        record_end_list(record);
    }
    record_end(record);
}

TEST(a_record_reads_back_as_what_was_written)
{
    g_auto(Arena) arena = {0};
    const Value *whole = test_value(&arena, "{a: null, none: [], map: {b: {c: [1, 2]}}, text: \"x\\n\\ny\\n\", "
                                            "items: [{d: 'no'}, {e: {f: \"1\\n2\"}}, 3], last: []}");
    for (RecordSyntax syntax = RECORD_JSON; syntax <= RECORD_YAML; syntax++) {
        g_auto(Page) page = page_new(-1, (PageStyle){0});
        write_by_parts(&(Record){.page = &page, .syntax = syntax}, whole);
        assert_true(value_equal(test_value(&arena, "%s", page.text->str), whole));
    }
}

TEST(a_flat_json_item_takes_one_line)
{
    g_auto(Page) page = page_new(-1, (PageStyle){0});
    write_by_parts(&(Record){.page = &page}, test_value(&page.arena, "{pods: [{a: 1, b: 2}, {c: [3]}], none: []}"));
    assert_string_equal(page.text->str, "{\n"
                                        "  \"pods\": [\n"
                                        "    {\"a\":1,\"b\":2},\n"
                                        "    {\n"
                                        "      \"c\": [\n"
                                        "        3\n"
                                        "      ]\n"
                                        "    }\n"
                                        "  ],\n"
                                        "  \"none\": []\n"
                                        "}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_reads_back_as_what_was_written),
        cmocka_unit_test(a_flat_json_item_takes_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
