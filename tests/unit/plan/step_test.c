#include "plan/difference.h"
#include "plan/steps/verb.h"
#include "support/scene.h"

static const char *split(Arena *arena, const char *command)
{
    Words words = {0};
    if (!words_split(&(Parse){.arena = arena}, command, &words))
        return "refused";
    const char *joined = "";
    SPAN_EACH (word, words)
        joined = arena_printf(arena, "%s[%s]", joined, *word);
    return joined;
}

TEST(splits_as_a_shell_does)
{
    static const char *const cases[][2] = {
        {"  a\tb\n", "[a][b]"},
        {"a'b c'\"d e\" ''", "[ab cd e][]"},
        {"a\\ b \\\n c", "[a b][c]"},
        {"'$a|\\' b$", "[$a|\\][b$]"},
        {"\"\\\"\\$\\a\"", "[\"$\\a]"},
        {"a#b *~ # c", "[a#b][*~]"},
        {"a 'b", "refused"},
        {"a && b", "refused"},
        {"a >b", "refused"},
        {"\"$HOME\"", "refused"},
        {"`a`", "refused"},
        {"a\nb", "refused"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(split(&arena, cases[i][0]), cases[i][1]);
}

TEST(reads_back_whatever_it_quotes)
{
    static const char alphabet[] = "a '\"\\$`;#\n(*~-\xff";
    g_auto(Arena) arena = {0};
    Rng rng = {1};
    for (int i = 0; i < 2000; i++) {
        char word[6] = {0};
        for (size_t length = rng_below(&rng, sizeof word); length-- > 0;)
            word[length] = alphabet[rng_below(&rng, sizeof alphabet - 1)];
        assert_string_equal(split(&arena, step_quote(&arena, word)), arena_printf(&arena, "[%s]", word));
    }
}

/* Each workload as "KIND before>lowest>ready/desired", and then the counts of the other lists. */
static const char *try_step(Scene *scene, const char *command)
{
    Arena *arena = &scene->arena;
    world_mark(scene->world);
    assert_true(step_run(scene->world, step_parse(arena, command, NULL, NULL), NULL, NULL));
    const Difference *difference = difference_since_mark(scene->world, arena);
    const char *text = "";
    SPAN_EACH (change, difference->workloads)
        text = arena_printf(arena, "%s%s %d>%d>%d/%d, ", text, change->kind, (int)change->ready_before,
                            (int)change->lowest_ready, (int)change->ready, (int)change->desired);
    text = arena_printf(arena, "%s-%zu +%zu ?%zu !%zu", text, difference->removed.n, difference->placed.n,
                        difference->pending.n, difference->blocked.n);
    world_undo(scene->world);
    return text;
}

TEST(tells_each_difference_alike_after_any_other_is_undone)
{
    static const char *const cases[][2] = {
        {"label node n1 a=b", "-0 +0 ?0 !0"},
        {"drain n1", "-0 +0 ?0 !1"},
        {"drain n1 --ignore-daemonsets", "Deployment 4>2>3/4, -2 +1 ?1 !0"},
        {"rollout restart ds/a", "DaemonSet 2>1>2/2, -2 +2 ?0 !0"},
        {"scale deploy a --replicas 1", "Deployment 4>1>1/1, -3 +0 ?0 !0"},
        {"delete deploy a", "Deployment 4>0>0/0, -4 +0 ?0 !0"},
        {"delete deploy a --cascade=orphan", "Deployment 4>0>0/0, ReplicaSet 0>0>4/4, -0 +0 ?0 !0"},
        {"delete rs --all", "Deployment 4>0>4/4, -4 +4 ?0 !0"},
        {"add nodes --like n1 --count 2", "DaemonSet 2>2>4/4, -0 +2 ?0 !0"},
    };
    g_autoptr(Scene) scene =
        scene_new(WORKLOAD("Deployment", "replicas: 4", ASKS("1200m")) WORKLOAD("DaemonSet", "", ASKS("100m")), false);
    scene_settle(scene);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        const char *const *one = cases[i % G_N_ELEMENTS(cases)];
        assert_string_equal(try_step(scene, one[0]), one[1]);
    }
}

TEST(replaces_the_pods_of_an_absent_owner_but_no_bare_pod)
{
    g_autoptr(Scene) scene = scene_new(POD("name: bare", "nodeName: n1, " ASKS("1"), "")
                                           POD("name: db-0" OWNED("StatefulSet", "db"), "nodeName: n1, " ASKS("1"), ""),
                                       false);
    scene_settle(scene);
    assert_string_equal(try_step(scene, "drain n1 --force"), "Pod 1>0>0/1, StatefulSet 1>0>1/1, -2 +1 ?0 !0");
    assert_string_equal(try_step(scene, "delete pods --all"), "Pod 1>0>0/0, StatefulSet 1>0>1/1, -2 +1 ?0 !0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_as_a_shell_does),
        cmocka_unit_test(reads_back_whatever_it_quotes),
        cmocka_unit_test(tells_each_difference_alike_after_any_other_is_undone),
        cmocka_unit_test(replaces_the_pods_of_an_absent_owner_but_no_bare_pod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
