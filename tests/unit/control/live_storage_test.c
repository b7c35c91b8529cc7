/* Claims and volumes on a live cluster, where a mistake loses data. */
#include "api/validation/syntax.h"
#include "support/expect.h"
#include "support/rig.h"

#include "api/storage.h"

static void add_volume(Rig *rig, const char *name)
{
    rig_apply(rig,
              "{kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi}, accessModes: "
              "[ReadWriteOnce], storageClassName: s}}",
              name);
}

static void add_claim(Rig *rig, const char *name)
{
    rig_apply(rig,
              "{kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {resources: {requests: {storage: 1Gi}}, "
              "accessModes: [ReadWriteOnce], storageClassName: s}}",
              name);
}

static const char *phase_of(Rig *rig, Kind kind, const char *name)
{
    return value_text_at(rig_document(rig, kind, name), "status.phase");
}

static void catch_up(Rig *rig)
{
    rig->lags = false;
    while (rig_deliver(rig))
        ;
}

TEST(claims_that_come_together_ask_for_different_volumes)
{
    enum { COUNT = 5 };
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    for (int i = 0; i < COUNT; i++)
        add_volume(rig, arena_printf(&rig->arena, "v%d", i));
    rig_run(rig);
    for (int i = 0; i < COUNT; i++)
        add_claim(rig, arena_printf(&rig->arena, "c%d", i));
    rig->lags = true;
    for (const Batch *batch; (batch = rig_next(rig));)
        rig_carry_out(rig, batch, batch->key.duty == DUTY_MAIN ? SIZE_MAX : 0);
    CATALOG_EACH (Claim, claim, catalog_all(rig->server, KIND_CLAIM))
        assert_true(claim->is_bound);
}

TEST(a_binding_that_breaks_off_at_any_step_is_finished_by_the_next_controllers)
{
    for (size_t steps = 0; steps < 4; steps++) {
        g_autoptr(Rig) rig = rig_new_live((Timings){0});
        add_volume(rig, "v");
        add_volume(rig, "w");
        rig_run(rig);
        add_claim(rig, "c");
        rig_carry_out(rig, rig_next(rig), steps);
        rig_restart(rig);
        rig_wait(rig, 10);
        assert_string_equal(phase_of(rig, KIND_CLAIM, "c"), "Bound");
        assert_string_equal(phase_of(rig, KIND_VOLUME, "v"), "Bound");
        assert_string_equal(phase_of(rig, KIND_VOLUME, "w"), "Available");
    }
}

TEST(a_claim_stays_for_a_pod_that_the_cache_has_not_seen)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){.missing_node_grace_period = 100000 * INSTANT_SECOND});
    add_claim(rig, "c");
    rig_run(rig);
    rig_remove(rig, KIND_CLAIM, "c");
    rig->lags = true;
    rig_apply(rig, "{kind: Pod, metadata: {name: p}, spec: {nodeName: n1, volumes: [{name: v, persistentVolumeClaim: "
                   "{claimName: c}}]}}");
    rig_wait(rig, 1000);
    catch_up(rig);
    rig_wait(rig, 1000);
    assert_non_null(rig_get(rig, KIND_CLAIM, "c"));
    rig_remove(rig, KIND_POD, "p");
    rig_run(rig);
    assert_null(rig_get(rig, KIND_CLAIM, "c"));
}

TEST(a_volume_is_not_released_for_a_claim_that_the_cache_has_not_seen)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    rig_apply(rig,
              "{kind: PersistentVolume, metadata: {name: v, annotations: {" ANNOTATION_PROVISIONED_BY
              ": berth/simulated}}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: default, "
              "name: c, uid: '%08d'}}, status: {phase: Released}}",
              rig->made + 2);
    rig->lags = true;
    add_claim(rig, "c");
    rig_wait(rig, 1000);
    assert_false(((const Object *)rig_get(rig, KIND_VOLUME, "v"))->deleted);
}

TEST(a_claim_that_waits_is_told_why_every_five_minutes)
{
    const char *told = "Warning ProvisioningFailed c: storageclass.storage.k8s.io \"s\" not found";
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    add_claim(rig, "c");
    rig_run(rig);
    rig_apply(rig, "{kind: PersistentVolume, metadata: {name: of-no-use}}");
    rig_wait(rig, 299);
    assert_string_equal(rig_told(rig), told);
    rig_wait(rig, 1);
    assert_string_equal(rig_told(rig), told);
    rig_remove(rig, KIND_CLAIM, "c");
    rig_wait(rig, 300);
    assert_true(control_wake_time(rig->control, LANE_MAIN) == INSTANT_NEVER);
}

TEST(only_a_simulated_class_is_served)
{
    static const struct {
        const char *provisioner, *labels, *phase;
    } rows[] = {
        {"berth/simulated", "", "Bound"},
        {"disks.example.com", LABEL_SIMULATED ": 'true'", "Bound"},
        {"rancher.io/local-path", LABEL_SIMULATED ": 'true'", "Bound"},
        {"disks.example.com", LABEL_SIMULATED ": 'false'", "Pending"},
        {"kubernetes.io/no-provisioner", LABEL_SIMULATED ": 'true'", "Pending"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Rig) rig = rig_new_live((Timings){0});
        add_claim(rig, "c");
        rig_run(rig);
        rig_apply(rig, "{kind: StorageClass, metadata: {name: s, labels: {%s}}, provisioner: %s}", rows[i].labels,
                  rows[i].provisioner);
        rig_wait(rig, 10);
        assert_string_equal(phase_of(rig, KIND_CLAIM, "c"), rows[i].phase);
        g_auto(Arena) arena = {0};
        CATALOG_EACH (Object, volume, catalog_all(rig->server, KIND_VOLUME))
            assert_null(syntax_driver_name(value_text_at(object_document(&arena, volume), "spec.csi.driver")));
        rig_remove(rig, KIND_CLAIM, "c");
        rig_wait(rig, 10);
        assert_int_equal(catalog_all(rig->server, KIND_VOLUME)->n, 0);
    }
}

TEST(a_volume_on_a_real_node_is_a_folder_that_the_node_reclaims)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    rig_apply(rig, "{kind: StorageClass, metadata: {name: s}, provisioner: berth/simulated, volumeBindingMode: "
                   "WaitForFirstConsumer}");
    rig_apply(rig, "{kind: Node, metadata: {name: real, annotations: {" ANNOTATION_VOLUMES_DIR ": /data}, labels: {"
                   "kubernetes.io/hostname: host, topology.kubernetes.io/zone: a}}}");
    add_claim(rig, "c");
    rig_apply(rig,
              "{kind: PersistentVolumeClaim, metadata: {name: c, annotations: {" ANNOTATION_SELECTED_NODE ": real}}}");
    rig_wait(rig, 1);
    const char *name = arena_strdup(&rig->arena, value_text_at(rig_document(rig, KIND_CLAIM, "c"), "spec.volumeName"));
    const Value *spec = value_get(rig_document(rig, KIND_VOLUME, name), "spec");
    assert_null(value_get(spec, "csi"));
    assert_string_equal(value_text_at(spec, "local.path"), arena_printf(&rig->arena, "/data/%s", name));
    expect_tree(value_at(spec, "nodeAffinity.required.nodeSelectorTerms"),
                "[{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [host]}]}]");

    rig_remove(rig, KIND_CLAIM, "c");
    rig_wait(rig, 10);
    assert_string_equal(phase_of(rig, KIND_VOLUME, name), "Released");
    rig_remove(rig, KIND_NODE, "real");
    rig_wait(rig, 10);
    assert_int_equal(catalog_all(rig->server, KIND_VOLUME)->n, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(claims_that_come_together_ask_for_different_volumes),
        cmocka_unit_test(a_binding_that_breaks_off_at_any_step_is_finished_by_the_next_controllers),
        cmocka_unit_test(a_claim_stays_for_a_pod_that_the_cache_has_not_seen),
        cmocka_unit_test(a_volume_is_not_released_for_a_claim_that_the_cache_has_not_seen),
        cmocka_unit_test(a_claim_that_waits_is_told_why_every_five_minutes),
        cmocka_unit_test(only_a_simulated_class_is_served),
        cmocka_unit_test(a_volume_on_a_real_node_is_a_folder_that_the_node_reclaims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
