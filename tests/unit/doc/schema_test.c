#include "support/test.h"

#include "doc/schema.h"

TEST(finds_a_resource_by_each_name_that_kubectl_takes)
{
    static const char *const names[] = {"sts",         "statefulset",       "statefulsets",
                                        "StatefulSet", "statefulsets.apps", "sts.v1.apps"};
    const Resource *resource = schema_resource("apps/v1", "StatefulSet");
    assert_true(resource->namespaced);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_ptr_equal(schema_resource_named(names[i]), resource);
    assert_null(schema_resource_named("statefulsets.batch"));
    assert_null(schema_resource_named(""));
    assert_null(schema_resource("apps/v1beta1", "StatefulSet"));
}

TEST(prefers_the_newer_version_and_the_core_group)
{
    assert_string_equal(schema_resource_named("hpa")->api_version, "autoscaling/v2");
    assert_string_equal(schema_resource_named("hpa.v1.autoscaling")->api_version, "autoscaling/v1");
    assert_string_equal(schema_resource_named("events")->api_version, "v1");
    assert_string_equal(schema_resource_named("events.events.k8s.io")->api_version, "events.k8s.io/v1");
}

TEST(describes_fields)
{
    const Message *spec = schema_message("core.v1.PodSpec");
    const SchemaField *volumes = schema_member(spec, "volumes");
    assert_int_equal(volumes->holds, HOLDS_LIST);
    assert_int_equal(volumes->number, 1);
    assert_string_equal(volumes->merge_key, "name");
    assert_true(volumes->flags & FLAG_PATCH_RETAIN_KEYS);
    assert_true(g_strv_contains(schema_member(spec, "restartPolicy")->enum_values, "OnFailure"));
    assert_null(schema_member(spec, "Volumes"));
    assert_null(schema_member(spec, ""));
}

TEST(an_inline_field_gives_its_own_members)
{
    const Message *volume = schema_message("core.v1.Volume");
    assert_int_equal(volume->n_fields, 2);
    assert_non_null(schema_member(volume, "emptyDir"));
    assert_null(schema_member(volume, "-"));
}

static void assert_members_are_found(const Message *message, GHashTable *seen)
{
    if (!message || !g_hash_table_add(seen, (void *)message))
        return;
    assert_ptr_equal(schema_message(message->name), message);
    for (size_t i = 0; i < message->n_members; i++) {
        assert_int_equal(schema_member_index(message, message->members[i]->name), i);
        assert_members_are_found(message->members[i]->message, seen);
    }
}

TEST(finds_every_member_of_every_resource)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < schema_n_resources; i++)
        assert_members_are_found(schema_resources[i].message, seen);
    assert_true(g_hash_table_size(seen) > schema_n_resources);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_resource_by_each_name_that_kubectl_takes),
        cmocka_unit_test(prefers_the_newer_version_and_the_core_group),
        cmocka_unit_test(describes_fields),
        cmocka_unit_test(an_inline_field_gives_its_own_members),
        cmocka_unit_test(finds_every_member_of_every_resource),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
