#include "doc/duplicates.h"

#include "doc/writer.h"

enum { MOST_WARNINGS = 20, LONGEST_SHOWN_KEY = 100 };

static size_t count_at_top(const Tree *tree, const char *key)
{
    size_t count = 0;
    SPAN_EACH (duplicate, tree->duplicates)
        count += duplicate->at_top && !duplicate->by_merge && g_str_equal(duplicate->key, key);
    return count;
}

/* Two objects that run together repeat every key at the top. That is one mistake, so it gets one warning. */
static bool report_missing_separator(const Tree *tree, Faults *faults)
{
    if (!count_at_top(tree, "kind") || !(count_at_top(tree, "apiVersion") || count_at_top(tree, "metadata")))
        return false;
    const Duplicate *first = tree->duplicates.items;
    while (!first->at_top)
        first++;
    fault_warning_at_line(faults, first->line,
                          "missing `---` before this line: duplicate keys overwrite the object at line %u%s",
                          tree->root->line,
                          count_at_top(tree, "items") ? "; berth reads the items of every List, kubectl only the last"
                                                      : ", so only the last object is read");
    return true;
}

static void report(const Duplicate *duplicate, Faults *faults)
{
    Value name = {.type = VALUE_STRING, .text = duplicate->key, .length = strnlen(duplicate->key, LONGEST_SHOWN_KEY)};
    g_autoptr(GString) key = g_string_new("");
    writer_json(key, &name, JSON_COMPACT);
    if (duplicate->by_merge)
        fault_warning_at_line(faults, duplicate->lost_line,
                              "%s is lost: the `<<` after it brings the same key from line %u; put `<<` first",
                              key->str, duplicate->line);
    else if (duplicate->at_top && g_str_equal(duplicate->key, "items"))
        fault_warning_at_line(faults, duplicate->line,
                              "duplicate key %s, also at line %u: berth reads both, kubectl only the last", key->str,
                              duplicate->lost_line);
    else
        fault_warning_at_line(faults, duplicate->line, "duplicate key %s: the value at line %u is lost", key->str,
                              duplicate->lost_line);
}

void duplicates_report(const Tree *tree, Faults *faults)
{
    if (tree->duplicates.n == 0)
        return;
    bool run_together = report_missing_separator(tree, faults);
    size_t count = 0;
    SPAN_EACH (duplicate, tree->duplicates) {
        if (!(run_together && duplicate->at_top) && ++count <= MOST_WARNINGS)
            report(duplicate, faults);
    }
    if (count > MOST_WARNINGS)
        fault_warning_at_line(faults, tree->root->line, "this object has %zu more duplicate keys",
                              count - MOST_WARNINGS);
}
