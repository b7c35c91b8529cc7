#include "plan/fixes/proposal.h"

/* Low for what is easy to take back and touches only the pod; high for what costs money or others' pods. */
static const int costs[CHANGE_KINDS] = {
    [CHANGE_UNCORDON] = 10,     [CHANGE_UNGATE] = 10,    [CHANGE_ROLLOUT] = 15, [CHANGE_TOLERATE] = 20,
    [CHANGE_HONOR_TAINTS] = 20, [CHANGE_LABEL] = 20,     [CHANGE_QUOTA] = 25,   [CHANGE_STORAGE] = 25,
    [CHANGE_LOWER] = 25,        [CHANGE_HEAL] = 30,      [CHANGE_SKEW] = 30,    [CHANGE_UNTAINT] = 40,
    [CHANGE_RELAX] = 35,        [CHANGE_GROW_NODE] = 40, [CHANGE_MOVE] = 40,    [CHANGE_ADD_NODES] = 55,
    [CHANGE_RELAX_OTHER] = 55,  [CHANGE_PRIORITY] = 55,  [CHANGE_DELETE] = 90,
};

enum { COST_OF_RECREATING = 10 };

#define COPY_SPAN(arena, copy, original) \
    do { \
        (copy).n = 0; \
        SPAN_EACH (item, original) \
            span_append(arena, copy, *item); \
    } while (0)

Proposal *proposal_copy(Arena *arena, const Proposal *proposal)
{
    Proposal *copy = arena_copy(arena, proposal, sizeof *proposal);
    COPY_SPAN(arena, copy->clauses, proposal->clauses);
    COPY_SPAN(arena, copy->chores, proposal->chores);
    COPY_SPAN(arena, copy->commands, proposal->commands);
    COPY_SPAN(arena, copy->amendments, proposal->amendments);
    COPY_SPAN(arena, copy->later_commands, proposal->later_commands);
    SPAN_EACH (amendment, copy->amendments)
        amendment->after = value_copy(arena, amendment->after);
    return copy;
}

bool proposal_add(Arena *arena, Proposal *proposal, Clause clause)
{
    clause.topic = clause.topic ? arena_strdup(arena, clause.topic) : clause.text;
    SPAN_EACH (other, proposal->clauses) {
        if (other->kind != clause.kind || !g_str_equal(other->topic, clause.topic))
            continue;
        bool is_new = !g_str_equal(other->text, clause.text);
        *other = clause;
        return is_new;
    }
    span_append(arena, proposal->clauses, clause);
    return true;
}

Amendment *proposal_amendment(Arena *arena, Proposal *proposal, const Object *object)
{
    SPAN_EACH (amendment, proposal->amendments) {
        if (amendment->kind == object->kind && amendment->namespace == object->namespace &&
            amendment->name == object->name)
            return amendment;
    }
    span_append(arena, proposal->amendments, amendment_new(arena, object));
    return &proposal->amendments.items[proposal->amendments.n - 1];
}

int proposal_cost(const Proposal *proposal)
{
    int cost = 0;
    SPAN_EACH (clause, proposal->clauses)
        cost += costs[clause->kind] + clause->surcharge;
    SPAN_EACH (amendment, proposal->amendments)
        cost += amendment_is_patchable(amendment) ? 0 : COST_OF_RECREATING;
    return cost;
}

uint32_t proposal_kinds(const Proposal *proposal)
{
    uint32_t kinds = 0;
    SPAN_EACH (clause, proposal->clauses)
        kinds |= 1U << clause->kind;
    return kinds;
}

uint32_t proposal_family(const Proposal *proposal)
{
    uint32_t kinds = proposal_kinds(proposal), others = kinds & ~(1U << CHANGE_ROLLOUT);
    return others ? others : kinds;
}

const char *proposal_summary(Arena *arena, const Proposal *proposal)
{
    g_autoptr(GString) summary = g_string_new(NULL);
    for (size_t i = 0; i < proposal->clauses.n; i++) {
        const char *joint = i + 1 == proposal->clauses.n ? ", and " : ", ";
        g_string_append_printf(summary, "%s%s", i ? joint : "", proposal->clauses.items[i].text);
    }
    summary->str[0] = g_ascii_toupper(summary->str[0]);
    return arena_strdup(arena, summary->str);
}
