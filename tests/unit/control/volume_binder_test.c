#include "api/storage.h"
#include "support/rig.h"

static void add_volume(Rig *rig, const char *name, const char *size, const char *more)
{
    rig_apply(rig,
              "{kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: %s}, "
              "accessModes: [ReadWriteOnce], storageClassName: s, %s}}",
              name, size, more);
}

static void add_claim(Rig *rig, const char *name, const char *more)
{
    rig_apply(rig,
              "{kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {resources: {requests: {storage: 2Gi}}, "
              "accessModes: [ReadWriteOnce], storageClassName: s, %s}}",
              name, more);
}

static const Claim *settled(Rig *rig, const char *name)
{
    rig_run(rig);
    return rig_get(rig, KIND_CLAIM, name);
}

TEST(each_claim_takes_the_smallest_volume_that_is_left)
{
    g_autoptr(Rig) rig = rig_new();
    add_volume(rig, "large", "9Gi", "");
    add_volume(rig, "right", "3Gi", "");
    add_volume(rig, "small", "1Gi", "");
    add_claim(rig, "a", "");
    add_claim(rig, "b", "");
    add_claim(rig, "c", "");
    assert_string_equal(settled(rig, "a")->volume_name, "right");
    assert_string_equal(settled(rig, "b")->volume_name, "large");
    assert_false(settled(rig, "c")->is_bound);
    add_volume(rig, "late", "2Gi", "");
    assert_true(settled(rig, "c")->is_bound);
}

TEST(a_claim_that_waits_for_its_consumer_takes_only_what_is_named)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig,
              "{kind: StorageClass, metadata: {name: s}, provisioner: p, volumeBindingMode: WaitForFirstConsumer}");
    add_volume(rig, "free", "2Gi", "");
    add_volume(rig, "named", "2Gi", "");
    add_volume(rig, "reserved", "2Gi", "claimRef: {namespace: default, name: b}");
    add_claim(rig, "a", "");
    add_claim(rig, "b", "");
    add_claim(rig, "c", "volumeName: named");
    add_claim(rig, "d", "volumeName: reserved");
    assert_false(settled(rig, "a")->is_bound);
    assert_string_equal(settled(rig, "a")->provisioner, "");
    assert_string_equal(settled(rig, "b")->volume_name, "reserved");
    assert_true(settled(rig, "c")->is_bound);
    assert_false(settled(rig, "d")->is_bound);
}

TEST(a_late_default_class_is_assigned_and_its_provisioner_asked)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, "{kind: PersistentVolumeClaim, metadata: {name: unset}, spec: {}}");
    rig_apply(rig, "{kind: PersistentVolumeClaim, metadata: {name: none}, spec: {storageClassName: ''}}");
    rig_run(rig);
    rig_apply(rig, "{kind: StorageClass, provisioner: p, "
                   "metadata: {name: s, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}");
    assert_string_equal(settled(rig, "unset")->provisioner, "p");
    assert_string_equal(settled(rig, "none")->terms.class_name, "");
}

TEST(of_two_default_classes_of_one_age_the_first_by_name_is_assigned)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, "{kind: PersistentVolumeClaim, metadata: {name: unset}, spec: {}}");
    rig_apply(rig, "{kind: StorageClass, provisioner: p, "
                   "metadata: {name: a, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}");
    rig_apply(rig, "{kind: StorageClass, provisioner: p, "
                   "metadata: {name: b, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}");
    assert_string_equal(settled(rig, "unset")->terms.class_name, "a");
}

TEST(with_a_lagging_catalog_two_claims_do_not_share_a_volume)
{
    g_autoptr(Rig) rig = rig_new();
    add_volume(rig, "only", "2Gi", "");
    rig_run(rig);
    add_claim(rig, "a", "");
    add_claim(rig, "b", "");
    rig->lags = true;
    assert_true(settled(rig, "a")->is_bound);
    assert_false(settled(rig, "b")->is_bound);
}

TEST(an_ephemeral_volume_has_a_claim_for_as_long_as_its_pod)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, "{kind: Pod, metadata: {name: p}, spec: {volumes: "
                   "[{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: s}}}}]}}");
    assert_string_equal(settled(rig, "p-v")->terms.class_name, "s");
    rig_remove(rig, KIND_POD, "p");
    assert_null(settled(rig, "p-v"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_claim_takes_the_smallest_volume_that_is_left),
        cmocka_unit_test(a_claim_that_waits_for_its_consumer_takes_only_what_is_named),
        cmocka_unit_test(a_late_default_class_is_assigned_and_its_provisioner_asked),
        cmocka_unit_test(of_two_default_classes_of_one_age_the_first_by_name_is_assigned),
        cmocka_unit_test(with_a_lagging_catalog_two_claims_do_not_share_a_volume),
        cmocka_unit_test(an_ephemeral_volume_has_a_claim_for_as_long_as_its_pod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
