#include "api/selector_syntax.h"
#include "base/spelling.h"
#include "plan/steps/verb.h"

/* A typo seldom has the first letter wrong, and "nods" is as close to pods as to nodes. */
static void consider_type(Spelling *spelling, const char *name)
{
    if (*name == g_ascii_tolower(*spelling->typed) && strlen(spelling->typed) > 2)
        spelling_consider(spelling, name);
}

static bool refuse_type(const Parse *parse, const char *type)
{
    Spelling spelling = {.typed = type};
    for (Kind kind = KIND_OTHER; kind-- > 0;) {
        const Resource *resource = kind_resource(kind);
        consider_type(&spelling, resource->plural);
        consider_type(&spelling, resource->singular);
        for (const char *const *name = resource->short_names; name && *name; name++)
            consider_type(&spelling, *name);
    }
    if (spelling.best)
        return parse_fail(parse, "unknown resource type \"%s\"%s", type, step_suggestion(parse->arena, spelling.best));
    return parse_fail(parse, "\"%s\" is no built-in resource type; write %s %s", type, parse->step->verb->name,
                      parse->step->verb->usage);
}

static bool add_reference(const Parse *parse, const char *type, const char *name)
{
    Step *step = parse->step;
    if (name && (!*name || strchr(name, '/')))
        return parse_fail(parse, "\"%s/%s\" is not TYPE/NAME; a namespace is given with -n", type, name);
    if (!name && g_str_equal(type, "all")) {
        for (Kind kind = KIND_OTHER; kind-- > 0;) {
            const Resource *resource = kind_resource(kind);
            if (resource->categories && g_strv_contains(resource->categories, type))
                span_append(parse->arena, step->references, (Reference){resource});
        }
        return true;
    }
    const Resource *resource = schema_resource_named(type);
    if (resource)
        span_append(parse->arena, step->references, (Reference){resource, name});
    return resource || refuse_type(parse, type);
}

static bool add_pair(const Parse *parse, const char *pair)
{
    const char *slash = strchr(pair, '/');
    return add_reference(parse, arena_strndup(parse->arena, pair, slash - pair), slash + 1);
}

static bool add_references(const Parse *parse, Words arguments)
{
    bool are_pairs = strchr(arguments.items[0], '/');
    SPAN_EACH (argument, arguments) {
        if (are_pairs != (strchr(*argument, '/') != NULL))
            return parse_fail(parse, "\"%s\" does not go with \"%s\": write TYPE NAME... or TYPE/NAME...", *argument,
                              arguments.items[0]);
        if (are_pairs && !add_pair(parse, *argument))
            return false;
    }
    Words types = are_pairs ? (Words){0} : words_of_list(parse->arena, arguments.items[0]);
    SPAN_EACH (type, types) {
        for (size_t i = arguments.n > 1; i < arguments.n; i++) {
            if (!add_reference(parse, *type, i ? arguments.items[i] : NULL))
                return false;
        }
    }
    return true;
}

static bool check_field(const Parse *parse, const Resource *resource, const char *path)
{
    Kind kind = kind_named(resource->kind);
    const char *own = kind == KIND_NODE  ? ",spec.unschedulable"
                      : kind == KIND_POD ? ",spec.nodeName,spec.restartPolicy,spec.schedulerName,spec.hostNetwork,"
                                           "status.phase,status.nominatedNodeName"
                                         : "";
    const char *list = arena_printf(parse->arena, "metadata.name,metadata.namespace%s", own);
    Words known = words_of_list(parse->arena, list);
    SPAN_EACH (field, known) {
        if (g_str_equal(*field, path))
            return true;
    }
    return parse_fail(parse, "berth cannot select %s by \"%s\", only by %s", resource->plural, path, list);
}

static bool parse_fields(const Parse *parse)
{
    Step *step = parse->step;
    const char *text = step->options[OPTION_FIELD_SELECTOR];
    if (text && (!field_selector_parse(parse->arena, text, &step->fields, NULL) || step->fields.n == 0))
        return parse_fail(parse, "--field-selector takes FIELD=VALUE or FIELD!=VALUE, not \"%s\"", text);
    SPAN_EACH (term, step->fields) {
        SPAN_EACH (reference, step->references) {
            if (!check_field(parse, reference->resource, term->path))
                return false;
        }
    }
    return true;
}

bool selection_parse_labels(const Parse *parse, StepOption option, Selector *selector)
{
    const char *text = parse->step->options[option];
    if (!text || selector_parse(parse->arena, text, selector, parse->error))
        return true;
    g_prefix_error(parse->error, "in the selector \"%s\": ", text);
    return false;
}

static bool check_reach(const Parse *parse, Reach reach)
{
    const Step *step = parse->step;
    const char *name = step->references.items[0].name;
    bool selects = step->options[OPTION_SELECTOR] || step->options[OPTION_FIELD_SELECTOR];
    if (selects && step->options[OPTION_ALL])
        return parse_fail(parse, "--all cannot go with a selector");
    if (name && (selects || step->options[OPTION_ALL]))
        return parse_fail(parse, "the name \"%s\" cannot go with %s", name, selects ? "a selector" : "--all");
    if (name && step->options[OPTION_ALL_NAMESPACES] && step->references.items[0].resource->namespaced)
        return parse_fail(parse, "the name \"%s\" cannot go with -A: give its namespace with -n", name);
    if (!name && !selects && !step->options[OPTION_ALL] && reach == NEEDS_NAMES)
        return parse_fail(parse, "it does not say which %s; write %s %s", step->references.items[0].resource->plural,
                          step->verb->name, step->verb->usage);
    return selection_parse_labels(parse, OPTION_SELECTOR, &parse->step->selector) && parse_fields(parse);
}

bool selection_parse(const Parse *parse, Words arguments, Reach reach)
{
    const Step *step = parse->step;
    if (step->files.n > 0 && arguments.n > 0)
        return parse_fail(parse, "\"%s\" cannot go with -f, which names the objects itself", arguments.items[0]);
    if (step->files.n > 0)
        return selection_parse_labels(parse, OPTION_SELECTOR, &parse->step->selector);
    if (arguments.n == 0)
        return parse_fail(parse, "it names no object; write %s %s", step->verb->name, step->verb->usage);
    return add_references(parse, arguments) && check_reach(parse, reach);
}

bool selection_parse_nodes(const Parse *parse, Words names)
{
    Step *step = parse->step;
    if (names.n == 0)
        add_reference(parse, "nodes", NULL);
    SPAN_EACH (name, names) {
        if (!(strchr(*name, '/') ? add_pair(parse, *name) : add_reference(parse, "nodes", *name)))
            return false;
        if (step->references.items[step->references.n - 1].resource != kind_resource(KIND_NODE))
            return parse_fail(parse, "\"%s\" is not a node", *name);
    }
    return check_reach(parse, NEEDS_NAMES);
}

static bool is_change(const char *word, const char *marks)
{
    return strpbrk(word, marks) || g_str_has_suffix(word, "-");
}

bool selection_parse_before_changes(const Parse *parse, Words arguments, const char *marks, Words *changes)
{
    size_t n = 0;
    while (n < arguments.n && !is_change(arguments.items[n], marks))
        n++;
    const StepVerb *verb = parse->step->verb;
    if (n == arguments.n)
        return parse_fail(parse, "it makes no change%s; write %s %s",
                          n > 1 ? arena_printf(parse->arena, ", as \"%s\" is not one", arguments.items[n - 1]) : "",
                          verb->name, verb->usage);
    *changes = (Words){arguments.items + n, arguments.n - n};
    SPAN_EACH (change, *changes) {
        if (!is_change(*change, marks))
            return parse_fail(parse, "\"%s\" is no change, and names must come before the changes; write %s %s",
                              *change, verb->name, verb->usage);
    }
    return selection_parse(parse, (Words){arguments.items, n}, NEEDS_NAMES);
}
