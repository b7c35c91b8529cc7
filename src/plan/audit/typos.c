/* Of two keys that are nearly the same, the one in less use is taken for the typo. A key that Kubernetes or a
 * well-known add-on sets is never one, nor is a key that both a taint and a toleration have. */
#include "base/spelling.h"
#include "plan/audit/mistakes.h"

enum {
    MOST_CANDIDATES = 200, /* Only the keys in most use are compared with, so the work stays linear. */
    LONG_KEY = 20,         /* From this length on, two slips count as one typo. */
    SHORT_WORD = 3,
};

/* Right where a node has it, as under RKE. Anywhere else it is a slip for control-plane. */
#define RKE_CONTROL_PLANE "node-role.kubernetes.io/controlplane"

static const char *const well_known_keys[] = {
    TAINT_NOT_READY,
    TAINT_UNREACHABLE,
    TAINT_UNSCHEDULABLE,
    TAINT_MEMORY_PRESSURE,
    TAINT_DISK_PRESSURE,
    TAINT_PID_PRESSURE,
    TAINT_NETWORK_UNAVAILABLE,
    TAINT_OUT_OF_SERVICE,
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "kubernetes.io/arch",
    "CriticalAddonsOnly",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "nvidia.com/gpu",
    "amd.com/gpu",
    "google.com/tpu",
};

typedef struct {
    Symbol key;
    bool is_well_known;
    size_t nodes, templates; /* That have it in a taint, and in a toleration. */
    Symbol meant;            /* NULL unless it is a typo. */
} Word;

typedef struct {
    SPAN(Word *) words;
    GHashTable *by_key;
    Arena *arena;
} Vocabulary;

static Word *word_for(Vocabulary *vocabulary, Symbol key)
{
    Word *word = g_hash_table_lookup(vocabulary->by_key, key);
    if (!word) {
        word = arena_copy(vocabulary->arena, &(Word){.key = key}, sizeof *word);
        g_hash_table_insert(vocabulary->by_key, (char *)key, word);
        span_append(vocabulary->arena, vocabulary->words, word);
    }
    return word;
}

static bool is_beyond_doubt(const Word *word)
{
    return word->is_well_known || (word->nodes > 0 && word->templates > 0);
}

/* Positive when a is the more likely to be right. */
static int compare_standing(const Word *a, const Word *b)
{
    size_t uses = a->nodes + a->templates, other_uses = b->nodes + b->templates;
    if (is_beyond_doubt(a) != is_beyond_doubt(b))
        return is_beyond_doubt(a) ? 1 : -1;
    if (uses != other_uses)
        return uses > other_uses ? 1 : -1;
    return (a->nodes > 0) - (b->nodes > 0);
}

static int compare_words(const void *first, const void *second)
{
    const Word *a = *(Word *const *)first, *b = *(Word *const *)second;
    int order = compare_standing(b, a);
    return order ? order : strcmp(a->key, b->key);
}

/* Two taints in equal use, which nothing tolerates: either may be the typo, and one finding names both. */
static bool is_earlier_rival(const Word *known, const Word *word)
{
    return word->nodes > 0 && compare_standing(known, word) == 0 && strcmp(known->key, word->key) < 0;
}

/* As in pool1 and pool12, team-a and team-b, or gpu and tpu: they differ on purpose. */
static bool are_siblings(const char *a, const char *b)
{
    size_t start = 0, end = strlen(a), other_end = strlen(b);
    while (a[start] && a[start] == b[start])
        start++;
    while (end > start && other_end > start && a[end - 1] == b[other_end - 1]) {
        end--;
        other_end--;
    }
    if (strspn(a + start, G_CSET_DIGITS) >= end - start && strspn(b + start, G_CSET_DIGITS) >= other_end - start)
        return true;
    if (end != start + 1 || other_end != end || g_ascii_tolower(a[start]) == g_ascii_tolower(b[start]) ||
        !g_ascii_isalpha(a[start]))
        return false;
    while (start > 0 && g_ascii_isalpha(a[start - 1]))
        start--;
    while (g_ascii_isalpha(a[end]))
        end++;
    return end - start <= SHORT_WORD;
}

static bool is_near(const char *typed, const char *known)
{
    size_t length = strlen(known), typed_length = strlen(typed), allowed = length >= LONG_KEY ? 2 : 1;
    return MAX(length, typed_length) - MIN(length, typed_length) <= allowed && MAX(length, typed_length) > 2 &&
           spelling_distance(typed, known) <= allowed;
}

/* Plain `unreachable`, or `node.alpha.kubernetes.io/unreachable`. */
static bool has_wrong_prefix(const char *typed, const Word *known)
{
    const char *slash = strchr(typed, '/'), *known_slash = strchr(known->key, '/');
    if (!known_slash)
        return false;
    bool is_built_in = known->is_well_known && strstr(known->key, ".kubernetes.io/");
    if (slash)
        return is_built_in && strstr(typed, "kubernetes.io/") && is_near(slash + 1, known_slash + 1);
    return is_built_in ? is_near(typed, known_slash + 1) : known->nodes > 0 && g_str_equal(typed, known_slash + 1);
}

static Symbol find_meant(const Vocabulary *vocabulary, const Word *word)
{
    if (is_beyond_doubt(word))
        return NULL;
    Symbol meant = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < MIN(vocabulary->words.n, MOST_CANDIDATES); i++) {
        const Word *known = vocabulary->words.items[i];
        if (known->meant || !(compare_standing(known, word) > 0 || is_earlier_rival(known, word)))
            continue;
        bool is_slip = is_near(word->key, known->key) && (known->is_well_known || !are_siblings(word->key, known->key));
        size_t distance =
            is_slip || has_wrong_prefix(word->key, known) ? spelling_distance(word->key, known->key) : least;
        if (distance < least) {
            least = distance;
            meant = known->key;
        }
    }
    return meant;
}

static void learn_words(Vocabulary *vocabulary, const Survey *survey)
{
    for (size_t i = 0; i < G_N_ELEMENTS(well_known_keys); i++)
        word_for(vocabulary, symbol_in(vocabulary->arena, well_known_keys[i]))->is_well_known = true;
    SPAN_EACH (use, survey->taints.uses)
        word_for(vocabulary, (*use)->key)->nodes = (*use)->nodes.n;
    Word *of_rke = word_for(vocabulary, symbol_in(vocabulary->arena, RKE_CONTROL_PLANE));
    of_rke->is_well_known = of_rke->nodes > 0 || survey->nodes.n == 0;
    const char *previous = "";
    SPAN_EACH (template, survey->templates) {
        bool is_replica = g_str_equal(template->subject, previous);
        previous = template->subject;
        SPAN_EACH (toleration, template->spec->tolerations) {
            Word *word = *toleration->key ? word_for(vocabulary, toleration->key) : NULL;
            if (word && (!is_replica || word->templates == 0))
                word->templates++;
        }
    }
    qsort(vocabulary->words.items, vocabulary->words.n, sizeof(void *), compare_words);
    SPAN_EACH (word, vocabulary->words)
        (*word)->meant = find_meant(vocabulary, *word);
}

static void report_taint(Survey *survey, const KeyUse *use, const Word *word, const Word *meant)
{
    Arena *arena = &survey->arena;
    const char *message =
        is_earlier_rival(meant, word)
            ? arena_printf(arena, "this key and %s are one typo apart; are they meant to be one?", meant->key)
            : arena_printf(arena, "nothing tolerates this key; did you mean %s?", meant->key);
    Ledger *ledger = survey->ledger;
    const char *subject = ledger_subject(arena, "", "Taint", use->key);
    Finding *finding = ledger_add(ledger, RULE_TAINT_TYPO, subject, "", SEVERITY_WARNING, message,
                                  "Kubernetes takes any key for a new taint");
    SPAN_EACH (node, use->nodes) {
        span_append(ledger->arena, finding->nodes, arena_strdup(ledger->arena, (*node)->meta.name));
        ledger_waive(ledger, subject, value_get(object_document(arena, &(*node)->meta), "metadata"));
    }
}

/* Whether some toleration has this key and, unless it is NULL, takes this value. */
static bool names(Tolerations tolerations, Symbol key, Symbol value)
{
    SPAN_EACH (toleration, tolerations) {
        if (toleration->key == key && (!value || toleration->any_value || toleration->value == value))
            return true;
    }
    return false;
}

/* A template that has both spellings means to. Admission gives every pod two keys, so those show no such intent. */
static void check_key(Survey *survey, const Template *template, const Word *word)
{
    if (!word->meant)
        return;
    bool is_given_to_all = g_str_equal(word->meant, TAINT_NOT_READY) || g_str_equal(word->meant, TAINT_UNREACHABLE);
    if (!is_given_to_all && names(template->spec->tolerations, word->meant, NULL))
        return;
    ledger_add(survey->ledger, RULE_TOLERATION_TYPO, template->subject, word->key, SEVERITY_WARNING,
               arena_printf(&survey->arena, "it tolerates %s; did you mean %s?", word->key, word->meant),
               "no node has a taint with that key");
}

/* Such a value names no pool or team, so it does not differ from another on purpose. */
static bool is_filler(const char *value)
{
    static const char *const fillers[] = {"", "true", "yes", "present", NULL};
    return g_strv_contains(fillers, value);
}

static void check_value(Survey *survey, const Template *template, const Toleration *toleration)
{
    const KeyUse *use = key_uses_find(&survey->taints, toleration->key);
    if (!use || toleration->any_value || use->values.n > MOST_CANDIDATES ||
        symbols_contain(use->values, toleration->value))
        return;
    SPAN_EACH (value, use->values) {
        bool is_slip = is_filler(toleration->value) || is_filler(*value) ||
                       (is_near(toleration->value, *value) && !are_siblings(toleration->value, *value));
        if (is_slip && !names(template->spec->tolerations, use->key, *value))
            ledger_add(survey->ledger, RULE_TOLERATION_TYPO, template->subject, use->key, SEVERITY_WARNING,
                       arena_printf(&survey->arena, "it tolerates %s with the value \"%s\"; did you mean \"%s\"?",
                                    use->key, toleration->value, *value),
                       "unless the operator is Exists, the value must equal the taint's");
    }
}

void typos_check(Survey *survey)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    Vocabulary vocabulary = {.by_key = by_key, .arena = &survey->arena};
    learn_words(&vocabulary, survey);
    SPAN_EACH (use, survey->taints.uses) {
        const Word *word = word_for(&vocabulary, (*use)->key);
        if (word->meant)
            report_taint(survey, *use, word, word_for(&vocabulary, word->meant));
    }
    SPAN_EACH (template, survey->templates) {
        SPAN_EACH (toleration, template->spec->tolerations) {
            if (!*toleration->key)
                continue;
            check_key(survey, template, word_for(&vocabulary, toleration->key));
            check_value(survey, template, toleration);
        }
    }
}
