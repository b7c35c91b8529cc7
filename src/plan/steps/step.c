#include "api/validation/syntax.h"
#include "base/spelling.h"
#include "plan/outcome_parts.h"
#include "plan/steps/verb.h"

static const StepVerb *const verbs[] = {
    &taint_verb,  &label_verb,  &annotate_verb,  &cordon_verb,        &uncordon_verb,  &drain_verb, &scale_verb,
    &delete_verb, &patch_verb,  &set_image_verb, &set_resources_verb, &restart_verb,   &pause_verb, &resume_verb,
    &undo_verb,   &status_verb, &apply_verb,     &fail_nodes_verb,    &add_nodes_verb,
};

const char *step_suggestion(Arena *arena, const char *meant)
{
    return meant ? arena_printf(arena, "; did you mean %s?", meant) : "";
}

static bool has_two_words(const StepVerb *verb)
{
    return strchr(verb->name, ' ');
}

static bool refuse_verb(const Parse *parse, const char *one, const char *two)
{
    Spelling of_one = {.typed = one}, of_two = {.typed = two};
    g_autoptr(GString) names = g_string_new(NULL);
    const char *typed = one;
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        spelling_consider(has_two_words(verbs[i]) ? &of_two : &of_one, verbs[i]->name);
        g_string_append_printf(names, "%s%s", i ? ", " : "", verbs[i]->name);
        if (g_str_has_prefix(verbs[i]->name, one) && verbs[i]->name[strlen(one)] == ' ')
            typed = two;
    }
    if (of_two.best || (of_one.best && typed == one))
        return parse_fail(parse, "unknown command \"%s\"%s", of_two.best ? two : one,
                          step_suggestion(parse->arena, of_two.best ? of_two.best : of_one.best));
    return parse_fail(parse, "\"%s\" is not a step that berth can try; those are %s", typed, names->str);
}

/* Takes the verb's words off the arguments. */
static bool take_verb(const Parse *parse, Words *arguments)
{
    if (arguments->n == 0)
        return parse_fail(parse, "there is no command; a step is, for example, 'drain n1 --ignore-daemonsets'");
    const char *one = arguments->items[0], *two = one;
    if (arguments->n > 1) {
        const char *second = arguments->items[1];
        bool is_nodes = g_str_equal(second, "node") || g_str_equal(second, "no");
        two = arena_printf(parse->arena, "%s %s", one, is_nodes ? "nodes" : second);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        size_t length = 1 + has_two_words(verbs[i]);
        if (length <= arguments->n && g_str_equal(verbs[i]->name, length == 2 ? two : one)) {
            parse->step->verb = verbs[i];
            *arguments = (Words){arguments->items + length, arguments->n - length};
            return true;
        }
    }
    return refuse_verb(parse, one, two);
}

static bool take_namespace(const Parse *parse, const char *fallback)
{
    const char *given = parse->step->options[OPTION_NAMESPACE], *problem = given ? syntax_dns_label(given) : NULL;
    parse->step->namespace = given ? given : arena_strdup(parse->arena, fallback && *fallback ? fallback : "default");
    return !problem || parse_fail(parse, "the namespace \"%s\" %s", given, problem);
}

/* k is the alias that kubectl's own guide sets up. */
static bool is_kubectl(const char *word)
{
    return g_str_equal(word, "kubectl") || g_str_equal(word, "k") || g_str_has_suffix(word, "/kubectl");
}

const Step *step_parse(Arena *arena, const char *command, const char *namespace, GError **error)
{
    Step *step = arena_new(arena, Step, 1);
    step->text = arena_strdup(arena, command);
    const Parse parse = {step, arena, error};
    Words words = {0}, arguments = {0};
    if (!words_split(&parse, command, &words))
        return NULL;
    if (words.n > 0 && is_kubectl(words.items[0]))
        words = (Words){words.items + 1, words.n - 1};
    /* An unknown command has unknown flags too, and is the thing to name. */
    Words early = words;
    if (words.n > 0 && *words.items[0] != '-' && (words.n == 1 || *words.items[1] != '-') && !take_verb(&parse, &early))
        return NULL;
    uint32_t given = 0;
    bool is_sound = flags_take(&parse, words, &arguments, &given) && take_verb(&parse, &arguments) &&
                    flags_check(&parse, given) && take_namespace(&parse, namespace) &&
                    step->verb->parse(&parse, arguments);
    return is_sound ? step : NULL;
}

const char *step_text(const Step *step)
{
    return step->text;
}

bool step_applies_manifests(const Step *step)
{
    return step->verb == &apply_verb;
}

void run_remark(const Run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(run->arena, format, arguments);
    va_end(arguments);
    world_remark(run->world, (Key){KIND_OTHER, SYMBOL_EMPTY, SYMBOL_EMPTY},
                 arena_printf(run->arena, "%s: %s", run->step->text, message));
}

/* Only the errors of a dry run show. */
static bool run_dry(const Run *run)
{
    world_mark(run->world);
    bool is_sound = run->step->verb->run(run);
    world_undo(run->world);
    run_remark(run, "--dry-run changes nothing: leave it out to see what the command would do");
    return is_sound;
}

bool step_run(World *world, const Step *step, const StepFiles *files, GError **error)
{
    g_auto(Arena) arena = {0};
    const Run run = {world, step, files, &arena, error};
    if (!world->queue)
        world_settle(world);
    world->began = world->now;
    const char *dry_run = step->options[OPTION_DRY_RUN];
    if (!(dry_run && !g_str_equal(dry_run, "none") ? run_dry(&run) : step->verb->run(&run)))
        return false;
    settle_further(world);
    return outcome_check_size(world, &arena, error);
}
