/* The input is a list: an object, a patch, and what was last applied. */
#include "doc/patch.h"
#include "doc/reader.h"
#include "fuzz.h"

static void expect_tree_or_error(Arena *arena, const Value *result, GError **error)
{
    expect_result_or_error(result, error);
    g_assert(!result || value_equal(result, value_copy(arena, result)));
}

void fuzz(Arena *arena, Bytes text)
{
    const Value *input = reader_parse_body(arena, text.data, true, &(Keys){0}, NULL);
    const Value *target = value_first(input), *patch = target ? target->next : NULL;
    if (!patch || !value_is(target, VALUE_MAP))
        return;
    const Value *before = value_copy(arena, input);
    const Message *message = schema_message_of_kind(value_text_at(target, "apiVersion"), value_text_at(target, "kind"))
                                 ?: schema_message_of_kind("v1", "Pod");
    g_autoptr(GError) error = NULL;
    const Value *merged = patch_merge(arena, target, patch);
    g_assert(value_equal(patch_merge(arena, merged, patch), merged));
    expect_tree_or_error(arena, patch_json(arena, target, patch, &error), &error);
    expect_tree_or_error(arena, patch_strategic(arena, message, target, patch, &error), &error);
    expect_tree_or_error(arena, patch_apply(arena, message, target, patch->next, patch, &error), &error);
    g_assert(value_equal(input, before));
}
