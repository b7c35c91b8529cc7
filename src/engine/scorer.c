#include "engine/scorer.h"

bool scorer_prepare(Scorer *scorer, Cycle *cycle, const Study *study, Bitset feasible)
{
    const Plugin *plugin = plugin_of(study->id);
    *scorer = (Scorer){study->id, plugin, study->notes, feasible, cycle->profile->weights[study->id]};
    if (plugin->prepare_score)
        scorer->state = plugin->prepare_score(cycle, study->notes, &scorer->audience);
    return scorer->state != NULL;
}

void scorers_of_rules(Cycle *cycle, Bitset feasible, Scorers *scorers)
{
    const Dossier *dossier = dossier_with_scores(cycle);
    scorers->n = 0;
    SPAN_EACH (study, dossier->rule_scores)
        scorers->n += !study->is_uniform && scorer_prepare(&scorers->items[scorers->n], cycle, study, feasible);
}

void scorer_score_plainly(const Scorer *scorer, Cycle *cycle, int32_t *column)
{
    const Plugin *plugin = scorer->plugin;
    int64_t *scores = arena_take(cycle->arena, cycle->cluster->width * sizeof *scores);
    int64_t least = INT64_MAX, most = INT64_MIN;
    BITSET_EACH (slot, scorer->audience) {
        scores[slot] = plugin->score(cycle, scorer->state, &cycle->cluster->hosts[slot]);
        least = MIN(least, scores[slot]);
        most = MAX(most, scores[slot]);
    }
    BITSET_EACH (slot, scorer->audience)
        column[slot] = (int32_t)(plugin->normalize ? plugin->normalize(scores[slot], least, most) : scores[slot]);
}

static void add_to_card(Scorecard *card, Cycle *cycle, Studies studies, Bitset feasible)
{
    SPAN_EACH (study, studies) {
        Scorer scorer;
        if (!scorer_prepare(&scorer, cycle, study, feasible))
            continue;
        int32_t *scores = card->scores[study->id] = arena_new(cycle->arena, int32_t, cycle->cluster->width);
        scorer_score_plainly(&scorer, cycle, scores);
        BITSET_EACH (slot, scorer.audience)
            card->totals[slot] += (int64_t)scorer.weight * scores[slot];
    }
}

Scorecard scorecard_of(Cycle *cycle, Bitset feasible)
{
    const Dossier *dossier = dossier_with_scores(cycle);
    Scorecard card = {.totals = arena_new(cycle->arena, int64_t, cycle->cluster->width)};
    add_to_card(&card, cycle, dossier->resource_scores, feasible);
    add_to_card(&card, cycle, dossier->rule_scores, feasible);
    return card;
}
