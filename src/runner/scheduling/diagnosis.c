#include "runner/scheduling/diagnosis.h"

#include "plan/fixes/fixes.h"
#include "report/text.h"
#include "runner/scheduling/model.h"

enum { NAMES_SHOWN = 2, ROOM_FOR_COMMANDS = 450, ROOM_FOR_SUMMARY = 250, WORK_FOR_FIXES = 10000 };

static void append_cut(GString *out, const char *text, size_t room)
{
    if (strlen(text) <= room) {
        g_string_append(out, text);
        return;
    }
    const char *end = g_utf8_find_prev_char(text, text + room - strlen("...") + 1);
    g_string_append(g_string_append_len(out, text, end - text), "...");
}

/* "n1 and n2: not enough cpu: the pod needs 2 (on n1: 500m of 4 free, 1500m short). " */
static const char *describe_group(const NodeGroup *group, Arena *arena)
{
    const NodeReport *first = group->nodes.items[0];
    const char *shown[NAMES_SHOWN];
    for (size_t i = 0; i < MIN(group->nodes.n, G_N_ELEMENTS(shown)); i++)
        shown[i] = group->nodes.items[i]->node->meta.name;
    g_autoptr(GString) text = g_string_new(text_list(arena, (Texts){shown, group->nodes.n}, NAMES_SHOWN));
    SPAN_EACH (objection, first->objections) {
        g_string_append_printf(text, "%s %s", objection == first->objections.items ? ":" : ";", objection->rule);
        /* Replicas that repel each other break two rules by the same fact. */
        bool is_told_next = objection + 1 < first->objections.items + first->objections.n &&
                            g_str_equal(objection->fact, objection[1].fact);
        if (!*objection->fact || is_told_next)
            continue;
        if (group->nodes.n == 1)
            g_string_append_printf(text, " (%s)", objection->fact);
        else
            g_string_append_printf(text, " (on %s: %s)", first->node->meta.name, objection->fact);
    }
    return arena_printf(arena, "%s. ", text->str);
}

/* As many groups as there is room for, nearest first. */
static void append_obstacles(GString *out, NodeGroups groups, size_t n_nodes, size_t room, Arena *arena)
{
    room -= strlen("999,999 other nodes left out. ");
    SPAN_EACH (group, groups) {
        const char *text = describe_group(group, arena);
        if (strlen(text) > room && group > groups.items)
            break;
        append_cut(out, text, room - 1);
        if (out->str[out->len - 1] != ' ')
            g_string_append_c(out, ' ');
        room -= MIN(strlen(text), room);
        n_nodes -= group->nodes.n;
    }
    if (n_nodes > 0)
        g_string_append_printf(out, "%s left out. ", text_count(arena, n_nodes, "other node"));
}

/* A command is given whole or not at all. */
static void append_fix(GString *out, const Fix *fix)
{
    append_cut(g_string_append(out, "Fix: "), fix->summary, ROOM_FOR_SUMMARY);
    g_autoptr(GString) commands = g_string_new(NULL);
    SPAN_EACH (command, fix->commands)
        g_string_append_printf(commands, "%s%s", commands->len ? "; " : "", *command);
    if (commands->len > 0 && strlen(fix->summary) + commands->len <= ROOM_FOR_COMMANDS)
        g_string_append_printf(out, " (%s)", commands->str);
    g_string_append(out, ". ");
}

static void append_advice(GString *out, const Patient *patient, NodeGroups groups, Instant now, Arena *arena)
{
    Model model = model_new(patient, groups, now);
    g_autoptr(World) world = model.world;
    Advice advice = world ? fixes_search_discreetly(world, patient->pod, WORK_FOR_FIXES, arena) : (Advice){0};
    if (advice.fixes.n == 0) {
        g_string_append(out, "`kubectl berth why` can look further for a fix.");
        return;
    }
    const Fix *fix = &advice.fixes.items[0];
    append_fix(out, fix);
    size_t n_nodes = catalog_all(patient->catalog, KIND_NODE)->n;
    size_t n_removed = fix->effects.evicted.n + fix->effects.lost.n;
    g_string_append_printf(
        out, "That placed this pod%s in a simulation%s, which had no other Pending pods, workloads or admission rules.",
        n_removed ? arena_printf(arena, " and removed %s", text_count(arena, n_removed, "other")) : "",
        model.n_nodes < n_nodes ? arena_printf(arena, " of %zu of the %zu nodes", model.n_nodes, n_nodes) : "");
}

const char *diagnosis_write(const Patient *patient, Instant now, Arena *arena)
{
    Explanation explanation = engine_explain_discreetly(patient->engine, patient->pod, arena);
    NodeGroups groups = objections_group(arena, &explanation);
    if (explanation.decision.kind != DECISION_NO_FIT || groups.n == 0)
        return NULL;
    g_autoptr(GString) note = g_string_new(NULL), advice = g_string_new(NULL);
    append_advice(advice, patient, groups, now, arena);
    if (patient->n_alike > 1)
        g_string_append_printf(note, "One of %s that wait alike. ", text_count(arena, patient->n_alike, "pod"));
    append_obstacles(note, groups, explanation.nodes.n, DIAGNOSIS_LONGEST - note->len - advice->len, arena);
    return arena_printf(arena, "%s%s", note->str, advice->str);
}
