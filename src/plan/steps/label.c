/* kubectl label and kubectl annotate */
#include "api/validation/syntax.h"
#include "control/documents.h"
#include "plan/steps/verb.h"

typedef struct {
    const char *key;
    const char *value; /* NULL to remove it. */
} LabelChange;

typedef SPAN(LabelChange) LabelChanges;

static bool parse_change(const Parse *parse, const char *word, LabelChange *change)
{
    bool is_label = parse->step->verb == &label_verb;
    const char *equals = strchr(word, '=');
    size_t key_length = equals ? (size_t)(equals - word) : strlen(word) - 1;
    *change = (LabelChange){arena_strndup(parse->arena, word, key_length), equals ? equals + 1 : NULL};
    const char *of_key = (is_label ? syntax_label_key : syntax_annotation_key)(change->key);
    const char *of_value = is_label && equals ? syntax_label_value(change->value) : NULL;
    return (!of_key && !of_value) ||
           parse_fail(parse, "invalid %s \"%s\": its %s %s", is_label ? "label" : "annotation", word,
                      of_key ? "key" : "value", of_key ? of_key : of_value);
}

static bool parse_changes(const Parse *parse, Words arguments)
{
    Words words;
    if (!selection_parse_before_changes(parse, arguments, "=", &words))
        return false;
    LabelChanges *changes = arena_new(parse->arena, LabelChanges, 1);
    parse->step->detail = changes;
    SPAN_EACH (word, words) {
        LabelChange change;
        if (!parse_change(parse, *word, &change))
            return false;
        SPAN_EACH (earlier, *changes) {
            if (g_str_equal(earlier->key, change.key) && !earlier->value != !change.value)
                return parse_fail(parse, "it both sets and removes \"%s\"", change.key);
        }
        span_append(parse->arena, *changes, change);
    }
    return true;
}

static bool edit(const Run *run, const Object *object, Value *document)
{
    bool is_label = run->step->verb == &label_verb;
    const LabelChanges *changes = run->step->detail;
    Value *map = document_map(run->arena, document, is_label ? "metadata.labels" : "metadata.annotations");
    SPAN_EACH (change, *changes) {
        const Value *old = value_get(map, change->key);
        if (change->value && old && !value_text_is(old, change->value) && !run->step->options[OPTION_OVERWRITE])
            return run_fail(run, "%s: '%s' already has a value (%s), and --overwrite is false",
                            lookup_name(run->arena, object), change->key, value_text(old));
    }
    bool is_named = run->step->references.n > 0 && run->step->references.items[0].name;
    SPAN_EACH (change, *changes) {
        if (change->value)
            value_set_text(run->arena, map, change->key, change->value);
        else if (!value_remove(map, change->key) && is_label && is_named)
            run_remark(run, "label \"%s\" not found on %s", change->key, lookup_name(run->arena, object));
    }
    return true;
}

static bool run_changes(const Run *run)
{
    return update_selected(run, edit);
}

enum {
    LABEL_OPTIONS =
        TAKES(SELECTOR) | TAKES(FIELD_SELECTOR) | TAKES(ALL) | TAKES(ALL_NAMESPACES) | TAKES_FILES | TAKES(OVERWRITE),
};

const StepVerb label_verb = {"label", "TYPE NAME KEY=VALUE, or KEY- to remove one", LABEL_OPTIONS, parse_changes,
                             run_changes};
const StepVerb annotate_verb = {"annotate", "TYPE NAME KEY=VALUE, or KEY- to remove one", LABEL_OPTIONS, parse_changes,
                                run_changes};
