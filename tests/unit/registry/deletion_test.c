#include "support/test.h"

#include "registry/deletion.h"

#define NOW "2025-01-01T00:10:00Z"
#define RUNNING "spec: {nodeName: node, terminationGracePeriodSeconds: 30}"
#define MARKED(time, grace) "deletionTimestamp: '2025-01-01T00:" time "Z', deletionGracePeriodSeconds: " #grace

static const struct {
    const char *kind, *object, *options;
    Deletion result;
    const char *metadata;
} cases[] = {
    {"Secret", "metadata: {}", "{gracePeriodSeconds: 30}", DELETION_REMOVES, ""},
    {"Secret", "metadata: {finalizers: [a/b]}", "{}", DELETION_MARKS, "finalizers: [a/b], " MARKED("10:00", 0)},
    {"Deployment", "metadata: {generation: 1}", "{propagationPolicy: Foreground}", DELETION_MARKS,
     "generation: 2, finalizers: [foregroundDeletion], " MARKED("10:00", 0)},
    {"Deployment", "metadata: {finalizers: [foregroundDeletion], " MARKED("05:00", 0) "}", "{orphanDependents: true}",
     DELETION_MARKS, "finalizers: [orphan], " MARKED("05:00", 0)},
    {"Job", "metadata: {}", "{}", DELETION_MARKS, "finalizers: [orphan], " MARKED("10:00", 0)},
    {"Job", "metadata: {}", "{propagationPolicy: Background}", DELETION_REMOVES, ""},
    {"Event", "metadata: {}", "{propagationPolicy: Orphan}", DELETION_REMOVES, ""},
    {"Namespace", "metadata: {}, spec: {finalizers: [kubernetes]}", "{}", DELETION_MARKS,
     "deletionTimestamp: '" NOW "'"},
    {"Pod", "metadata: {}, " RUNNING, "{}", DELETION_MARKS, MARKED("10:30", 30)},
    {"Pod", "metadata: {}, " RUNNING, "{gracePeriodSeconds: -5}", DELETION_MARKS, MARKED("10:01", 1)},
    {"Pod", "metadata: {}, " RUNNING, "{gracePeriodSeconds: 0}", DELETION_MARKS_REMOVES, MARKED("10:00", 0)},
    {"Pod", "metadata: {}, spec: {terminationGracePeriodSeconds: 30}", "{}", DELETION_MARKS_REMOVES,
     MARKED("10:00", 0)},
    {"Pod", "metadata: {}, status: {phase: Failed}, " RUNNING, "{}", DELETION_MARKS_REMOVES, MARKED("10:00", 0)},
    {"Pod", "metadata: {" MARKED("10:20", 30) "}, " RUNNING, "{gracePeriodSeconds: 60}", DELETION_MARKS,
     MARKED("10:20", 30)},
    {"Pod", "metadata: {" MARKED("10:20", 30) "}, " RUNNING, "{gracePeriodSeconds: 15}", DELETION_MARKS,
     MARKED("10:05", 15)},
    {"Pod", "metadata: {" MARKED("10:20", 30) "}, " RUNNING, "{gracePeriodSeconds: 5}", DELETION_MARKS,
     MARKED("10:00", 1)},
    {"Pod", "metadata: {finalizers: [a/b], " MARKED("10:20", 30) "}, " RUNNING, "{gracePeriodSeconds: 0}",
     DELETION_MARKS, "finalizers: [a/b], " MARKED("10:00", 0)},
};

TEST(grace_finalizers_and_propagation_decide)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Arena) arena = {0};
        Request request = {.arena = &arena};
        instant_parse(NOW, &request.now);
        Value *object = test_value(&arena, "{%s}", cases[i].object);
        Deletion result = deletion_begin(&request, schema_resource_named(cases[i].kind), object,
                                         test_value(&arena, "%s", cases[i].options));
        if (result != cases[i].result ||
            !value_equal(value_get(object, "metadata"), test_value(&arena, "{%s}", cases[i].metadata)))
            fail_msg("%s {%s} with %s", cases[i].kind, cases[i].object, cases[i].options);
    }
}

TEST(the_longest_grace_is_still_a_time)
{
    g_auto(Arena) arena = {0};
    Value *pod = test_value(&arena, "{metadata: {}, " RUNNING "}");
    deletion_begin(&(Request){.arena = &arena, .now = 1}, kind_resource(KIND_POD), pod,
                   test_value(&arena, "{gracePeriodSeconds: 9223372036854775807}"));
    assert_true(value_instant(value_at(pod, "metadata.deletionTimestamp")) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grace_finalizers_and_propagation_decide),
        cmocka_unit_test(the_longest_grace_is_still_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
