/* kubectl patch */
#include "doc/patch.h"
#include "control/documents.h"
#include "plan/steps/verb.h"

static bool has_type(const Step *step, const char *type)
{
    return g_strcmp0(step->options[OPTION_TYPE], type) == 0;
}

static bool parse_patch(const Parse *parse, Words arguments)
{
    Step *step = parse->step;
    if (!step->options[OPTION_PATCH])
        return parse_fail(parse, "it needs the patch, after -p");
    const Value *patch = reader_parse(parse->arena, step->options[OPTION_PATCH], parse->error);
    if (!patch) {
        g_prefix_error(parse->error, "cannot read the patch: ");
        return false;
    }
    if (has_type(step, "json") && !value_is(patch, VALUE_LIST))
        return parse_fail(parse, "with --type=json the patch must be a list of operations");
    if (!has_type(step, "json") && !value_is(patch, VALUE_MAP))
        return parse_fail(parse, "the patch must be a map, as in '{\"spec\":{\"replicas\":2}}'%s",
                          value_is(patch, VALUE_LIST) ? "; did you mean --type=json?" : "");
    step->detail = patch;
    return selection_parse(parse, arguments, NEEDS_NAMES);
}

static Value *patched(const Run *run, const Object *object, const Value *document)
{
    const Value *patch = run->step->detail;
    if (has_type(run->step, "json"))
        return patch_json(run->arena, document, patch, run->error);
    if (has_type(run->step, "merge"))
        return patch_merge(run->arena, document, patch);
    return patch_strategic(run->arena, kind_resource(object->kind)->message, document, patch, run->error);
}

static void copy_member(Arena *arena, Value *to, const Value *from, const char *key)
{
    value_remove(to, key);
    if (value_get(from, key))
        value_add(to, key, value_copy(arena, value_get(from, key)));
}

static bool edit(const Run *run, const Object *object, Value *document)
{
    Arena *arena = run->arena;
    const Value *result = patched(run, object, document);
    if (!result) {
        g_prefix_error(run->error, "cannot patch %s: ", lookup_name(arena, object));
        return false;
    }
    const char *part = run->step->options[OPTION_SUBRESOURCE];
    if (!part && !value_equal(value_get(result, "status"), value_get(document, "status")))
        run_remark(run, "the API server ignores a change of status, unless it comes with --subresource=status");
    if (!part)
        *document = *result;
    else if (g_str_equal(part, "status"))
        copy_member(arena, document, result, "status");
    else if (scale_check_kind(run, object))
        copy_member(arena, document_map(arena, document, "spec"), value_get(result, "spec"), "replicas");
    else
        return false;
    return true;
}

static bool run_patch(const Run *run)
{
    return update_selected(run, edit);
}

const StepVerb patch_verb = {"patch", "TYPE NAME -p PATCH",
                             TAKES_FILES | TAKES(PATCH) | TAKES(TYPE) | TAKES(SUBRESOURCE), parse_patch, run_patch};
