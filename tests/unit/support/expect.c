#include "support/expect.h"

#include "doc/writer.h"
#include "support/test.h"

void expect_tree(const Value *value, const char *yaml)
{
    g_auto(Arena) arena = {0};
    assert_non_null(value);
    if (value_equal(value, test_value(&arena, "%s", yaml)))
        return;
    g_autoptr(GString) found = g_string_new(NULL);
    writer_json(found, value, JSON_COMPACT);
    fail_msg("found %s\nexpected %s", found->str, yaml);
}

static void print_faults(FaultList list)
{
    SPAN_EACH (fault, list)
        print_error("found %s: %s\n", fault->field, fault->message);
}

void expect_one_fault(FaultList list, const char *field, const char *words)
{
    if (list.n == 1 && g_str_equal(list.items->field, field) && strstr(list.items->message, words))
        return;
    print_faults(list);
    fail_msg("expected only %s: ...%s...", field, words);
}

void expect_no_fault(FaultList list)
{
    print_faults(list);
    assert_int_equal(list.n, 0);
}
