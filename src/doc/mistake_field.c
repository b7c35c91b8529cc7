/* Finds what an unknown field was meant to be: another spelling, or the same name in another place. */
#include "base/spelling.h"
#include "doc/mistake.h"
#include "doc/quantity.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Distances between places. A step into a part that the document lacks is the less likely. */
enum { STEP = 2, STEP_INTO_ABSENT = 3, NEAR = STEP_INTO_ABSENT, FAR = 5, FARTHEST = 9 };
enum { SHORT_WORD = 5, FEW_FIELDS = 6 };

typedef struct {
    const Level *level; /* Where the way down starts. */
    int ups, n_downs, distance;
    const SchemaField *downs[FARTHEST / STEP];
} Route;

typedef struct {
    const Value *member;
    Route best; /* Its level is NULL until one is found, and its distance is the one to beat. */
} Search;

static bool is_container(const Value *value)
{
    return value_is(value, VALUE_LIST) || value_is(value, VALUE_MAP);
}

static bool could_hold(const SchemaField *field, const Value *value)
{
    bool wants_container = field->holds != HOLDS_ONE || field->type == TYPE_MESSAGE;
    return value->type == VALUE_NULL || wants_container == is_container(value);
}

static bool is_written_by_people(const SchemaField *field)
{
    static const char *const others[] = {"status", "managedFields", "ownerReferences", "ephemeralContainers", NULL};
    return !g_strv_contains(others, field->name);
}

static void search_down(Search *search, Route route, const Message *message, const Value *map)
{
    if (route.distance >= search->best.distance)
        return;
    const SchemaField *home = schema_member(message, search->member->key);
    bool is_taken = !is_container(search->member) && value_get(map, search->member->key);
    if (home && could_hold(home, search->member) && !is_taken) {
        search->best = route;
        return;
    }
    if (route.distance + STEP >= search->best.distance)
        return;
    for (size_t i = 0; i < message->n_members; i++) {
        const SchemaField *field = message->members[i];
        if (!field->message || field->holds == HOLDS_MAP || !is_written_by_people(field))
            continue;
        const Value *child = value_get(map, field->name);
        Route further = route;
        further.downs[further.n_downs++] = field;
        further.distance += child || field->flags & FLAG_REQUIRED ? STEP : STEP_INTO_ABSENT;
        search_down(search, further, field->message, field->holds == HOLDS_LIST ? value_first(child) : child);
    }
}

/* The nearest place within reach that has a field of member's name. Its level is NULL if there is none. */
static Route find_home(const Level *level, const Value *member, int reach)
{
    Search search = {member, {.distance = reach + 1}};
    for (int ups = 0; level; level = level->outer, ups++)
        search_down(&search, (Route){level, ups, .distance = ups * STEP}, level->message, level->field->value);
    return search.best;
}

static const char *describe_route(Arena *arena, const Route *route)
{
    const char *start = field_path(arena, route->level->field), *way_down = "";
    for (int i = 0; i < route->n_downs; i++)
        way_down = arena_printf(arena, "%s%s%s%s", way_down, i ? "." : "", route->downs[i]->name,
                                route->downs[i]->holds == HOLDS_LIST && i + 1 < route->n_downs ? "[]" : "");
    bool ends_in_list = route->n_downs > 0 && route->downs[route->n_downs - 1]->holds == HOLDS_LIST;
    const char *under = ends_in_list ? "in an item of" : "under";
    if (route->ups == 0 && !g_str_has_prefix(way_down, "spec")) /* A bare `spec` could be any of several. */
        return arena_printf(arena, "%s `%s`", under, way_down);
    if (route->n_downs > 0)
        return arena_printf(arena, "%s %s%s%s", under, start, *start ? "." : "", way_down);
    const char *levels = route->ups == 1 ? "one level" : arena_printf(arena, "%d levels", route->ups);
    return arena_printf(arena, "%s up, %s%s", levels, *start ? "in " : "at the top of the object", start);
}

/* Less the spaces and the separators that other formats put in names. */
static const char *bare_word(Arena *arena, const char *key)
{
    char *word = arena_strdup(arena, key), *end = word;
    for (; *key; key++) {
        if (!strchr(NO_BREAK_SPACE " _-", *key))
            *end++ = *key;
    }
    *end = '\0';
    return word;
}

static const SchemaField *closest_field(const Message *message, const char *word)
{
    Spelling spelling = {.typed = word};
    for (size_t i = 0; i < message->n_members; i++)
        spelling_consider(&spelling, message->members[i]->name);
    /* The long names of affinity get cut short. */
    for (size_t i = 0; i < message->n_members && !spelling.best; i++) {
        if (strlen(word) > SHORT_WORD && g_str_has_prefix(message->members[i]->name, word))
            return message->members[i];
    }
    return spelling.best ? schema_member(message, spelling.best) : NULL;
}

const SchemaField *mistake_misspelt_field(Arena *arena, const Level *level, const Value *member)
{
    const SchemaField *meant = closest_field(level->message, bare_word(arena, member->key));
    if (!meant || g_ascii_strcasecmp(meant->name, member->key) == 0)
        return meant;
    return could_hold(meant, member) && !find_home(level, member, STEP).level ? meant : NULL;
}

static bool is_within(const Level *level, const char *message_name)
{
    return g_str_equal(level->message->name, message_name);
}

/* Where the key is the writer's own word, such as a label, no search by name can help. */
static const char *well_known_meaning(Arena *arena, const Level *level, const Value *member)
{
    bool is_outer_field = level->outer && schema_member(level->outer->message, member->key);
    if (is_within(level, "meta.v1.LabelSelector") && !is_container(member) && !is_outer_field)
        return arena_printf(arena, "the label `%s` belongs under `matchLabels`", member->key);
    if (schema_member(level->message, "requests") && schema_member(level->message, "limits") && !is_outer_field &&
        quantity_stored_text(arena, member))
        return arena_printf(arena, "`%s` belongs under `requests` or `limits`", member->key);
    if (is_within(level, "apps.v1.DaemonSetSpec") && g_str_equal(member->key, "replicas"))
        return "a DaemonSet runs one pod on each node, and has no `replicas`";
    if (is_within(level, "batch.v1.JobSpec") && g_str_equal(member->key, "replicas"))
        return "a Job counts its pods with `parallelism` and `completions`";
    if (g_str_equal(member->key, "strategy") && schema_member(level->message, "updateStrategy"))
        return "did you mean `updateStrategy`?";
    if (g_str_equal(member->key, "updateStrategy") && schema_member(level->message, "strategy"))
        return "did you mean `strategy`?";
    return NULL;
}

static const char *list_fields(Arena *arena, const Message *message)
{
    if (message->n_members == 0 || message->n_members > FEW_FIELDS)
        return NULL;
    const char *list = "this place takes only";
    for (size_t i = 0; i < message->n_members; i++) {
        const char *joint = i == 0 ? "" : i + 1 < message->n_members ? "," : " and";
        list = arena_printf(arena, "%s%s `%s`", list, joint, message->members[i]->name);
    }
    return list;
}

static const char *likely_meaning(Arena *arena, const Level *level, const Value *member)
{
    if (strstr(member->key, NO_BREAK_SPACE))
        return "its name holds a non-breaking space (U+00A0), which only looks like a space";
    const SchemaField *meant = mistake_misspelt_field(arena, level, member);
    if (meant)
        return arena_printf(arena, "did you mean `%s`?", meant->name);
    const char *meaning = well_known_meaning(arena, level, member);
    if (meaning)
        return meaning;
    /* Short words such as `name` and `type` are fields of nearly everything. */
    bool is_common = strlen(member->key) <= SHORT_WORD && !g_str_equal(member->key, "image");
    Route home = find_home(level, member, is_common ? is_container(member) ? FAR : NEAR : FARTHEST);
    if (home.level)
        return arena_printf(arena, "`%s` belongs %s", member->key, describe_route(arena, &home));
    return list_fields(arena, level->message);
}

const char *mistake_unknown_field(Arena *arena, const Level *level, const Value *member)
{
    const char *meaning = likely_meaning(arena, level, member);
    return meaning ? arena_printf(arena, "unknown field: %s", meaning) : "unknown field";
}
