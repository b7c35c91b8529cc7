#include "support/test.h"

#include "doc/patch.h"
#include "support/expect.h"

#define SPEC "core.v1.PodSpec"
#define CONTAINER "core.v1.Container"
#define METADATA "meta.v1.ObjectMeta"
#define DEPLOYMENT_SPEC "apps.v1.DeploymentSpec"

TEST(merges_maps_and_replaces_all_else)
{
    static const struct {
        const char *target, *patch, *result;
    } cases[] = {
        {"{a: 1, b: {c: 2, d: 3}}", "{a: null, b: {c: 4}, e: 5}", "{b: {c: 4, d: 3}, e: 5}"},
        {"{a: [1, 2]}", "{a: [null]}", "{a: [null]}"},
        {"{a: 1}", "{a: {b: null, c: 1}}", "{a: {c: 1}}"},
        {"{a: 1}", "[1]", "[1]"},
        {"{a: 1}", "{$patch: delete}", "{a: 1, $patch: delete}"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Value *target = test_value(&arena, "%s", cases[i].target);
        expect_tree(patch_merge(&arena, target, test_value(&arena, "%s", cases[i].patch)), cases[i].result);
        expect_tree(target, cases[i].target);
    }
}

static Value *strategic(Arena *arena, const char *message, const char *target, const char *patch, GError **error)
{
    return patch_strategic(arena, schema_message(message), test_value(arena, "%s", target),
                           test_value(arena, "%s", patch), error);
}

TEST(merges_lists_by_key_and_follows_directives)
{
    static const struct {
        const char *message, *target, *patch, *result;
    } cases[] = {
        {CONTAINER, "env: [{name: A}, {name: B, value: x}]", "env: [{name: B, value: z}]",
         "env: [{name: A}, {name: B, value: z}]"},
        {CONTAINER, "env: [{name: A}]", "env: [{name: B}]", "env: [{name: B}, {name: A}]"},
        {CONTAINER, "ports: [{containerPort: 80}]", "ports: [{containerPort: 80, name: a}]",
         "ports: [{containerPort: 80, name: a}]"},
        {CONTAINER, "args: [a]", "args: [b]", "args: [b]"},
        {CONTAINER, "env: [{name: A}, {name: B}]", "env: [{name: A, $patch: delete}]", "env: [{name: B}]"},
        {CONTAINER, "env: [{name: A}]", "env: [{$patch: replace}, {name: B}]", "env: [{name: B}]"},
        {CONTAINER, "env: [{name: A}, {name: B}, {name: C}]", "$setElementOrder/env: [{name: C}, {name: B}]",
         "env: [{name: A}, {name: C}, {name: B}]"},
        {SPEC, "nodeSelector: {a: b}", "nodeSelector: {$patch: replace, c: d}", "nodeSelector: {c: d}"},
        {SPEC, "nodeSelector: {a: b}", "nodeSelector: {$patch: delete}", "nodeSelector: {}"},
        {METADATA, "finalizers: [a, b]", "finalizers: [b, c]", "finalizers: [a, b, c]"},
        {METADATA, "finalizers: [a, b]", "$deleteFromPrimitiveList/finalizers: [a]", "finalizers: [b]"},
        {DEPLOYMENT_SPEC, "strategy: {type: RollingUpdate, rollingUpdate: {}}",
         "strategy: {$retainKeys: [type], type: Recreate}", "strategy: {type: Recreate}"},
        {"policy.v1.PodDisruptionBudgetSpec", "selector: {matchLabels: {a: b}}", "selector: {matchLabels: {c: d}}",
         "selector: {matchLabels: {c: d}}"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_tree(strategic(&arena, cases[i].message, cases[i].target, cases[i].patch, NULL), cases[i].result);
}

TEST(refuses_a_malformed_patch)
{
    static const struct {
        const char *patch, *words;
    } cases[] = {
        {"env: [{value: x}]", "has no name"},
        {"$patch: shuffle", "replace or delete"},
        {"{$retainKeys: [env], image: a}", "lacks image"},
        {"{$setElementOrder/env: [{name: A}], env: [{name: B}]}", "lacks an item"},
        {"$setElementOrder/env: 1", "must be a list"},
        {"[]", "must be a map"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(strategic(&arena, CONTAINER, "env: [{name: A}]", cases[i].patch, &error));
        assert_non_null(strstr(error->message, cases[i].words));
    }
}

TEST(applies_by_three_way_merge)
{
    static const struct {
        const char *message, *current, *last_applied, *wanted, *result;
    } cases[] = {
        {DEPLOYMENT_SPEC, "{replicas: 5, paused: true}", "{replicas: 3}", "{}", "{paused: true}"},
        {DEPLOYMENT_SPEC, "{replicas: 5}", NULL, "{}", "{replicas: 5}"},
        {DEPLOYMENT_SPEC, "{replicas: 5}", NULL, "{replicas: null}", "{}"},
        {DEPLOYMENT_SPEC, "strategy: {type: RollingUpdate, rollingUpdate: {}}", "{}", "strategy: {type: Recreate}",
         "strategy: {type: Recreate}"},
        {DEPLOYMENT_SPEC, "strategy: {type: Recreate}", "{}", "strategy: {}", "strategy: {type: Recreate}"},
        {SPEC, "containers: [{name: a, image: x, tty: true}, {name: b}, {name: injected}]",
         "containers: [{name: a, image: x}, {name: b}]", "containers: [{name: a, image: z}]",
         "containers: [{name: a, image: z, tty: true}, {name: injected}]"},
        {SPEC, "volumes: [{name: v, emptyDir: {}}]", NULL, "volumes: [{name: v, hostPath: {path: /}}]",
         "volumes: [{name: v, hostPath: {path: /}}]"},
        {SPEC, "tolerations: [{key: a}]", NULL, "tolerations: [{key: b}]", "tolerations: [{key: b}]"},
        {CONTAINER, "env: [{name: A}, {name: B}]", "{}", "env: [{name: B}, {name: C}, {name: A}]",
         "env: [{name: B}, {name: C}, {name: A}]"},
        {CONTAINER, "ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]", NULL,
         "ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53}]",
         "ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]"},
        {METADATA, "finalizers: [a, b]", "finalizers: [a]", "finalizers: []", "finalizers: [b]"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Value *last_applied = cases[i].last_applied ? test_value(&arena, "%s", cases[i].last_applied) : NULL;
        expect_tree(patch_apply(&arena, schema_message(cases[i].message), test_value(&arena, "%s", cases[i].current),
                                last_applied, test_value(&arena, "%s", cases[i].wanted), NULL),
                    cases[i].result);
    }
}

TEST(follows_each_json_operation)
{
    static const struct {
        const char *operations, *result;
    } cases[] = {
        {"[{op: add, path: /l/-, value: 3}, {op: add, path: /l/0, value: 0}, {op: add, path: /l/4, value: 4}]",
         "{l: [0, 1, 2, 3, 4], a/~: 1}"},
        {"[{op: replace, path: /l/1, value: 5}, {op: add, path: /l/-, value: 6}]", "{l: [1, 5, 6], a/~: 1}"},
        {"[{op: remove, path: /l/-1}, {op: remove, path: /a~1~0}]", "{l: [1]}"},
        {"[{op: move, from: /l/0, path: /l/1}]", "{l: [2, 1], a/~: 1}"},
        {"[{op: copy, from: /l, path: /m}, {op: remove, path: /m/0}]", "{l: [1, 2], m: [2], a/~: 1}"},
        {"[{op: test, path: /l, value: [1, 2]}, {op: add, path: /l, value: null}]", "{l: null, a/~: 1}"},
        {"[{op: replace, path: '', value: {b: 1}}]", "{b: 1}"},
        {"[{op: test, path: /x, value: null}, {op: replace, path: /x, value: 1}]", "{l: [1, 2], a/~: 1, x: 1}"},
        {"[{op: replace, path: /l/2, value: 1}]"},
        {"[{op: add, path: /l/3, value: 1}]"},
        {"[{op: add, path: /x/z, value: 1}]"},
        {"[{op: add, path: /l/0/z, value: 1}]"},
        {"[{op: add, path: /x}]"},
        {"[{op: remove, path: /l/-}]"},
        {"[{op: remove, path: l}]"},
        {"[{op: remove, path: ''}]"},
        {"[{op: move, from: /l, path: /l/0}]"},
        {"[{op: test, path: /l/0, value: 2}]"},
        {"[{op: delete, path: /l}]"},
        {"[1]"},
    };
    g_auto(Arena) arena = {0};
    const Value *target = test_value(&arena, "{l: [1, 2], a/~: 1}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        const Value *result = patch_json(&arena, target, test_value(&arena, "%s", cases[i].operations), &error);
        assert_int_equal(error != NULL, cases[i].result == NULL);
        if (cases[i].result)
            expect_tree(result, cases[i].result);
    }
}

TEST(stops_a_json_patch_that_doubles_the_document)
{
    g_auto(Arena) arena = {0};
    Value *operations = value_new(&arena, VALUE_LIST);
    for (int i = 0; i < 64; i++)
        value_append(operations, test_value(&arena, "{op: copy, from: /l, path: /l/-}"));
    g_autoptr(GError) error = NULL;
    assert_null(patch_json(&arena, test_value(&arena, "{l: [1]}"), operations, &error));
    assert_non_null(strstr(error->message, "copies too much"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_maps_and_replaces_all_else),
        cmocka_unit_test(merges_lists_by_key_and_follows_directives),
        cmocka_unit_test(refuses_a_malformed_patch),
        cmocka_unit_test(applies_by_three_way_merge),
        cmocka_unit_test(follows_each_json_operation),
        cmocka_unit_test(stops_a_json_patch_that_doubles_the_document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
