#include "registry/fields/fields.h"

#include "doc/decode.h"
#include "doc/writer.h"
#include "support/expect.h"
#include "support/test.h"

/* One object, and the writes to it. Each takes a second. */
typedef struct {
    Arena arena;
    const char *kind, *subresource;
    Value *live;
    Instant now;
    bool force;
    ApplyRefusal refusal;
} Subject;

static void subject_clear(Subject *subject)
{
    arena_clear(&subject->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static FieldWrite write_by(Subject *subject, const char *manager)
{
    return (FieldWrite){&subject->arena, schema_resource_named(subject->kind),
                        subject->subresource ? subject->subresource : "", manager, subject->now += INSTANT_SECOND};
}

static Value *body_of(const FieldWrite *write, const char *yaml)
{
    Value *body = test_value(write->arena, "{apiVersion: %s, kind: %s, %s}", write->resource->api_version,
                             write->resource->kind, yaml);
    value_set_text(write->arena, value_ensure(write->arena, body, "metadata", VALUE_MAP), "name", "a");
    return body;
}

static Value *decoded(const FieldWrite *write, Value *object)
{
    g_auto(Faults) faults = {0};
    assert_true(decode_object(write->arena, write->resource->message, object, DECODE_STRICT, &faults));
    return object;
}

static void update(Subject *subject, const char *manager, const char *yaml)
{
    FieldWrite write = write_by(subject, manager);
    Value *object = decoded(&write, body_of(&write, yaml));
    fields_update(&write, subject->live, object);
    subject->live = object;
}

/* Returns "", or why not. */
static const char *apply(Subject *subject, const char *manager, const char *yaml)
{
    FieldWrite write = write_by(subject, manager);
    Value *object = fields_apply(&write, subject->live, body_of(&write, yaml), subject->force, &subject->refusal);
    if (!object)
        return subject->refusal.message;
    fields_settle_times(subject->live, decoded(&write, object));
    subject->live = object;
    return "";
}

static Value *entries(const Subject *subject)
{
    return value_at(subject->live, "metadata.managedFields");
}

/* With ' for ". */
static const char *owned_by(Subject *subject, const char *manager)
{
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, value_get(value_find(entries(subject), "manager", manager), "fieldsV1"), JSON_COMPACT);
    g_string_replace(text, "\\\"", "", 0);
    return g_strdelimit(arena_strdup(&subject->arena, text->str), "\"", '\'');
}

#define assert_applied(subject, manager, yaml) assert_string_equal(apply((subject), (manager), (yaml)), "")

TEST(a_creator_owns_what_differs_from_an_empty_object)
{
    g_auto(Subject) pod = {.kind = "pod"};
    update(&pod, "m",
           "metadata: {labels: {a: b}}, status: {phase: Running}, "
           "spec: {containers: [{name: c, ports: [{containerPort: 443}, {containerPort: 80}]}]}");
    assert_string_equal(
        owned_by(&pod, "m"),
        "{'f:metadata':{'f:labels':{'.':{},'f:a':{}}},'f:spec':{'f:containers':{'k:{name:c}':{'.':{},"
        "'f:name':{},'f:ports':{'.':{},'k:{containerPort:80,protocol:TCP}':{'.':{},'f:containerPort':{}},"
        "'k:{containerPort:443,protocol:TCP}':{'.':{},'f:containerPort':{}}},'f:resources':{}}}}}");
}

TEST(an_update_takes_over_what_it_changes)
{
    g_auto(Subject) map = {.kind = "configmap"};
    update(&map, "first", "data: {a: '1', b: '1', c: '1'}");
    update(&map, "second", "data: {a: '1', b: '2'}");
    update(&map, "idle", "data: {a: '1', b: '2'}");
    assert_string_equal(owned_by(&map, "first"), "{'f:data':{'.':{},'f:a':{}}}");
    assert_string_equal(owned_by(&map, "second"), "{'f:data':{'f:b':{}}}");
    assert_int_equal(value_count(entries(&map)), 2);
}

TEST(a_status_writer_owns_no_spec)
{
    g_auto(Subject) pod = {.kind = "pod"};
    update(&pod, "m", "spec: {hostname: a}");
    pod.subresource = "status";
    update(&pod, "node", "spec: {hostname: b}, status: {conditions: [{type: Ready, status: 'True'}]}");
    assert_string_equal(owned_by(&pod, "m"), "{'f:spec':{'f:hostname':{}}}");
    assert_string_equal(owned_by(&pod, "node"),
                        "{'f:status':{'f:conditions':{'.':{},'k:{type:Ready}':{'.':{},'f:lastProbeTime':{},"
                        "'f:lastTransitionTime':{},'f:status':{},'f:type':{}}}}}");
}

TEST(a_conflict_is_refused_unless_forced)
{
    g_auto(Subject) map = {.kind = "configmap"};
    update(&map, "editor", "data: {a: '1'}");
    assert_applied(&map, "x", "data: {b: '1'}");
    assert_string_equal(apply(&map, "y", "data: {a: '2'}"),
                        "Apply failed with 1 conflict: conflict with \"editor\" using v1: .data.a");
    assert_string_equal(apply(&map, "y", "data: {a: '2', b: '2'}"),
                        "Apply failed with 2 conflicts: conflicts with \"editor\" using v1:\n- .data.a\n"
                        "conflicts with \"x\":\n- .data.b");
    assert_int_equal(map.refusal.code, 409);
    assert_string_equal(map.refusal.conflicts.items[1].field, ".data.b");
    map.force = true;
    assert_applied(&map, "y", "data: {a: '2', b: '2'}");
    assert_string_equal(owned_by(&map, "x"), "null");
}

TEST(a_field_goes_when_its_last_owner_lets_go)
{
    g_auto(Subject) map = {.kind = "configmap"};
    assert_applied(&map, "x", "data: {shared: '1', own: '1'}");
    assert_applied(&map, "y", "data: {shared: '1'}");
    assert_applied(&map, "x", "");
    expect_tree(value_get(map.live, "data"), "{shared: '1'}");
    assert_applied(&map, "y", "");
    assert_null(value_get(map.live, "data"));
}

TEST(lists_merge_by_their_type)
{
    g_auto(Subject) pod = {.kind = "pod", .force = true};
    assert_applied(&pod, "x", "spec: {schedulingGates: [{name: a}, {name: b}, {name: c}], nodeSelector: {a: b}}");
    assert_applied(&pod, "y", "spec: {schedulingGates: [{name: d}, {name: b}], nodeSelector: {c: d}}");
    expect_tree(value_get(pod.live, "spec"),
                "{schedulingGates: [{name: a}, {name: d}, {name: b}, {name: c}], nodeSelector: {c: d}}");
}

TEST(applying_the_same_again_changes_nothing)
{
    g_auto(Subject) service = {.kind = "service"};
    assert_applied(&service, "x", "metadata: {creationTimestamp: null}, spec: {ports: [{port: 80, name: ''}]}");
    const Value *before = service.live;
    assert_applied(&service, "x", "metadata: {creationTimestamp: null}, spec: {ports: [{port: 80, name: ''}]}");
    assert_true(value_equal(before, service.live));
}

TEST(a_body_that_does_not_fit_is_refused)
{
    g_auto(Subject) pod = {.kind = "pod"};
    assert_string_equal(apply(&pod, "x", "spec: {containers: [{name: c, imag: i}]}"),
                        "failed to create typed patch object (/a; /v1, Kind=Pod): "
                        ".spec.containers[name=\"c\"].imag: field not declared in schema");
    assert_non_null(
        strstr(apply(&pod, "x", "spec: {containers: [{name: c}, {name: c}]}"), "duplicate entries for key"));
    assert_non_null(strstr(apply(&pod, "x", "spec: {containers: [3, null, [a]]}"), "expected map"));
    assert_string_equal(apply(&pod, "x", "metadata: {managedFields: []}"), "metadata.managedFields must be nil");
}

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

TEST(kubectl_inherits_from_its_client_side_apply)
{
    g_auto(Subject) map = {.kind = "configmap"};
    update(&map, "kubectl-client-side-apply",
           "metadata: {annotations: {" LAST_APPLIED ": '{\"apiVersion\":\"v1\",\"data\":{\"a\":\"1\",\"b\":\"1\"}}'}}, "
           "data: {a: '1', b: edited}");
    assert_string_not_equal(apply(&map, "other", "data: {a: '2'}"), "");
    assert_string_not_equal(apply(&map, "kubectl", "data: {b: '2'}"), "");
    assert_applied(&map, "kubectl", "data: {a: '<'}");
    assert_string_equal(value_text(value_get(value_at(map.live, "metadata.annotations"), LAST_APPLIED)),
                        "{\"apiVersion\":\"v1\",\"data\":{\"a\":\"\\u003c\"},\"kind\":\"ConfigMap\","
                        "\"metadata\":{\"name\":\"a\"}}\n");
}

TEST(entries_can_be_cleared_but_not_broken)
{
    g_auto(Subject) map = {.kind = "configmap"};
    update(&map, "m", "data: {a: '1'}");
    update(&map, "m",
           "metadata: {managedFields: [{operation: Update, apiVersion: v1, fieldsType: FieldsV1, "
           "fieldsV1: {'k:[': 1}}]}, data: {a: '1'}");
    assert_string_equal(owned_by(&map, "m"), "{'f:data':{'.':{},'f:a':{}}}");
    update(&map, "m", "metadata: {managedFields: [{}]}, data: {a: '2'}");
    assert_null(entries(&map));
    assert_non_null(strstr(apply(&map, "x", "data: {a: '3'}"), "\"before-first-apply\""));
}

TEST(the_oldest_updaters_are_merged)
{
    g_auto(Subject) map = {.kind = "configmap"};
    const char *data = "";
    for (int i = 0; i < 12; i++) {
        data = arena_printf(&map.arena, "%sk%d: v, ", data, i);
        update(&map, arena_printf(&map.arena, "m%d", i), arena_printf(&map.arena, "data: {%s}", data));
    }
    assert_int_equal(value_count(entries(&map)), 10);
    assert_string_equal(owned_by(&map, "ancient-changes"), "{'f:data':{'.':{},'f:k0':{},'f:k1':{},'f:k2':{}}}");
}

TEST(scaling_takes_over_the_replicas)
{
    g_auto(Subject) set = {.kind = "deployment"};
    assert_applied(&set, "x", "spec: {replicas: 1, paused: true}");
    set.subresource = "scale";
    FieldWrite write = write_by(&set, "scaler");
    Value *before = test_value(&set.arena, "{metadata: {}, spec: {replicas: 1}}");
    Value *after = test_value(&set.arena, "{metadata: {}, spec: {replicas: 5}}");
    fields_to_scale(&write, set.live, before);
    fields_update(&write, before, after);
    fields_from_scale(&write, after, set.live);
    set.subresource = "";
    assert_string_equal(owned_by(&set, "x"), "{'f:spec':{'f:paused':{}}}");
    assert_string_equal(apply(&set, "x", "spec: {replicas: 2}"),
                        "Apply failed with 1 conflict: conflict with \"scaler\" with subresource \"scale\" using "
                        "apps/v1: .spec.replicas");
}

TEST(a_manager_is_named_after_its_program)
{
    g_auto(Arena) arena = {0};
    assert_string_equal(fields_manager_name(&arena, "given", "kubectl/v1.34"), "given");
    assert_string_equal(fields_manager_name(&arena, NULL, "kube\tctl/v1.34 (linux/amd64)"), "kubectl");
    assert_int_equal(strlen(fields_manager_name(&arena, "", arena_printf(&arena, "%0300d", 0))), 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_creator_owns_what_differs_from_an_empty_object),
        cmocka_unit_test(an_update_takes_over_what_it_changes),
        cmocka_unit_test(a_status_writer_owns_no_spec),
        cmocka_unit_test(a_conflict_is_refused_unless_forced),
        cmocka_unit_test(a_field_goes_when_its_last_owner_lets_go),
        cmocka_unit_test(lists_merge_by_their_type),
        cmocka_unit_test(applying_the_same_again_changes_nothing),
        cmocka_unit_test(a_body_that_does_not_fit_is_refused),
        cmocka_unit_test(kubectl_inherits_from_its_client_side_apply),
        cmocka_unit_test(entries_can_be_cleared_but_not_broken),
        cmocka_unit_test(the_oldest_updaters_are_merged),
        cmocka_unit_test(scaling_takes_over_the_replicas),
        cmocka_unit_test(a_manager_is_named_after_its_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
