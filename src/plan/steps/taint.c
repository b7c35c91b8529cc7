/* kubectl taint */
#include "api/pair_syntax.h"
#include "base/spelling.h"
#include "control/documents.h"
#include "plan/steps/verb.h"

typedef struct {
    const char *key, *value;
    const char *effect; /* Empty to remove a key with any. */
    bool removes;
} TaintChange;

typedef SPAN(TaintChange) TaintChanges;

static bool refuse_effect(const Parse *parse, const char *effect)
{
    Spelling spelling = {.typed = effect};
    for (Effect known = EFFECT_NO_SCHEDULE; known <= EFFECT_NO_EXECUTE; known++)
        spelling_consider(&spelling, effect_name(known));
    return parse_fail(parse, "invalid taint effect \"%s\"%s", effect,
                      spelling.best ? step_suggestion(parse->arena, spelling.best)
                                    : ": it is NoSchedule, PreferNoSchedule or NoExecute");
}

static bool parse_change(const Parse *parse, const char *word, TaintChange *change)
{
    bool removes = g_str_has_suffix(word, "-");
    PairText pair = pair_split_taint(parse->arena, arena_strndup(parse->arena, word, strlen(word) - removes));
    *change = (TaintChange){pair.key, pair.value ?: "", pair.effect ?: "", removes};
    if (!pair.effect && (!removes || pair.value))
        return parse_fail(parse, "invalid taint spec \"%s\": it needs an effect, as in %s=%s:NoSchedule%s", word,
                          change->key, change->value, removes ? "-" : "");
    const char *fault = pair_check(parse->arena, pair);
    if (fault)
        return parse_fail(parse, "invalid taint spec \"%s\": %s", word, fault);
    return !pair.effect || pair_has_effect(pair) || refuse_effect(parse, pair.effect);
}

static bool concerns(const TaintChange *change, const char *key, const char *effect)
{
    return g_str_equal(change->key, key) && (!*change->effect || !*effect || g_str_equal(change->effect, effect));
}

static bool parse_taint(const Parse *parse, Words arguments)
{
    Words words;
    if (!selection_parse_before_changes(parse, arguments, "=:", &words))
        return false;
    SPAN_EACH (reference, parse->step->references) {
        if (reference->resource != kind_resource(KIND_NODE))
            return parse_fail(parse, "only nodes have taints, not %s", reference->resource->plural);
    }
    TaintChanges *changes = arena_new(parse->arena, TaintChanges, 1);
    parse->step->detail = changes;
    SPAN_EACH (word, words) {
        TaintChange change;
        if (!parse_change(parse, *word, &change))
            return false;
        SPAN_EACH (earlier, *changes) {
            if (!(earlier->removes && change.removes) && concerns(earlier, change.key, change.effect))
                return parse_fail(parse, "\"%s\" is the second change to a taint with that key and effect", *word);
        }
        span_append(parse->arena, *changes, change);
    }
    return true;
}

/* Returns whether there was any. */
static bool remove_taints(Value *taints, const TaintChange *change)
{
    bool has_removed = false;
    VALUE_EACH (taint, taints) {
        if (concerns(change, value_text_at(taint, "key"), value_text_at(taint, "effect"))) {
            value_unlink(taints, taint);
            has_removed = true;
        }
    }
    return has_removed;
}

static bool refuse_missing(const Run *run, const Node *node, const TaintChange *change)
{
    Spelling spelling = {.typed = change->key};
    const Taint *closest = NULL;
    SPAN_EACH (taint, node->taints) {
        spelling_consider(&spelling, taint->key);
        closest = spelling.best == taint->key ? taint : closest;
    }
    const char *meant = closest ? arena_printf(run->arena, "%s:%s-", closest->key, effect_name(closest->effect)) : NULL;
    return run_fail(run, "taint \"%s%s%s\" not found on node %s%s", change->key, *change->effect ? ":" : "",
                    change->effect, node->meta.name, step_suggestion(run->arena, meant));
}

/* kubectl puts the new ones first. */
static bool edit(const Run *run, const Object *object, Value *document)
{
    Arena *arena = run->arena;
    const TaintChanges *changes = run->step->detail;
    Value *spec = document_map(arena, document, "spec"), *old = value_get(spec, "taints");
    Value *taints = value_new(arena, VALUE_LIST);
    SPAN_EACH (change, *changes) {
        bool was_there = remove_taints(old, change);
        if (change->removes && !was_there)
            return refuse_missing(run, (const Node *)object, change);
        if (change->removes)
            continue;
        if (was_there && !run->step->options[OPTION_OVERWRITE])
            return run_fail(run, "node %s already has %s taint(s) with same effect(s) and --overwrite is false",
                            object->name, change->key);
        Value *taint = value_append(taints, value_new(arena, VALUE_MAP));
        value_set_text(arena, taint, "key", change->key);
        value_set_text(arena, taint, "value", change->value);
        value_set_text(arena, taint, "effect", change->effect);
    }
    VALUE_EACH (taint, old)
        value_append(taints, value_copy(arena, taint));
    value_set(spec, "taints", taints);
    return true;
}

static bool run_taint(const Run *run)
{
    return update_selected(run, edit);
}

const StepVerb taint_verb = {"taint", "nodes NAME KEY=VALUE:EFFECT, or KEY:EFFECT- to remove one",
                             TAKES(SELECTOR) | TAKES(ALL) | TAKES(OVERWRITE), parse_taint, run_taint};
