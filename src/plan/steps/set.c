/* kubectl set image and kubectl set resources */
#include "api/container.h"
#include "doc/patch.h"
#include "doc/quantity.h"
#include "plan/steps/verb.h"

typedef SPAN(Value *) Containers;

/* Those whose name matches pattern, in which * stands for anything. None after an error. */
static Containers find_containers(const Run *run, const Object *object, Value *document, const char *pattern)
{
    static const char *const lists[] = {"initContainers", "containers"};
    const Value *spec = value_get(pod_template_within(document), "spec");
    Containers found = {0};
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        VALUE_EACH (container, value_get(spec, lists[i])) {
            const char *name = value_text_at(container, "name");
            if (g_pattern_match_simple(pattern, name))
                span_append(run->arena, found, container);
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
        }
    }
    if (found.n == 0)
        run_fail(run, "unable to find container named \"%s\": %s has %s", pattern, lookup_name(run->arena, object),
                 names->len ? names->str : "none");
    return found;
}

static bool parse_image(const Parse *parse, Words arguments)
{
    Words *changes = arena_new(parse->arena, Words, 1);
    parse->step->detail = changes;
    if (!selection_parse_before_changes(parse, arguments, "=", changes))
        return false;
    SPAN_EACH (change, *changes) {
        const char *equals = strchr(*change, '=');
        if (!equals || equals == *change || !equals[1])
            return parse_fail(parse, "\"%s\" is not CONTAINER=IMAGE", *change);
    }
    return true;
}

static bool edit_image(const Run *run, const Object *object, Value *document)
{
    SPAN_EACH (change, *(const Words *)run->step->detail) {
        const char *equals = strchr(*change, '=');
        Containers containers =
            find_containers(run, object, document, arena_strndup(run->arena, *change, equals - *change));
        if (containers.n == 0)
            return false;
        SPAN_EACH (container, containers)
            value_set_text(run->arena, *container, "image", equals + 1);
    }
    return true;
}

static bool run_image(const Run *run)
{
    return update_selected(run, edit_image);
}

static bool parse_amounts(const Parse *parse, StepOption option, Value *resources, const char *key)
{
    const char *list = parse->step->options[option];
    Words pairs = list ? words_of_list(parse->arena, list) : (Words){0};
    SPAN_EACH (pair, pairs) {
        const char *equals = strchr(*pair, '=');
        Quantity quantity;
        if (!equals || equals == *pair || !quantity_parse(equals + 1, &quantity))
            return parse_fail(parse, "--%s takes RESOURCE=QUANTITY, as in cpu=500m,memory=1Gi, not \"%s\"", key, *pair);
        value_set_text(parse->arena, value_ensure(parse->arena, resources, key, VALUE_MAP),
                       arena_strndup(parse->arena, *pair, equals - *pair), equals + 1);
    }
    return true;
}

static bool parse_resources(const Parse *parse, Words arguments)
{
    Value *patch = value_new(parse->arena, VALUE_MAP);
    parse->step->detail = patch;
    return parse_amounts(parse, OPTION_LIMITS, patch, "limits") &&
           parse_amounts(parse, OPTION_REQUESTS, patch, "requests") &&
           (patch->first || parse_fail(parse, "it needs --requests or --limits")) &&
           selection_parse(parse, arguments, NEEDS_NAMES);
}

static bool edit_resources(const Run *run, const Object *object, Value *document)
{
    const char *pattern = run->step->options[OPTION_CONTAINERS];
    Containers containers = find_containers(run, object, document, pattern ? pattern : "*");
    SPAN_EACH (container, containers)
        value_set(*container, "resources",
                  patch_merge(run->arena, value_get(*container, "resources"), run->step->detail));
    return containers.n > 0;
}

static bool run_resources(const Run *run)
{
    return update_selected(run, edit_resources);
}

const StepVerb set_image_verb = {"set image", "TYPE NAME CONTAINER=IMAGE", TAKES(SELECTOR) | TAKES(ALL) | TAKES_FILES,
                                 parse_image, run_image};

const StepVerb set_resources_verb = {
    "set resources",
    "TYPE NAME --requests=cpu=500m,memory=1Gi",
    TAKES(SELECTOR) | TAKES(ALL) | TAKES_FILES | TAKES(CONTAINERS) | TAKES(LIMITS) | TAKES(REQUESTS),
    parse_resources,
    run_resources,
};
