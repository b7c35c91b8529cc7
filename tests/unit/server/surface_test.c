/* Discovery, Tables and OpenAPI. tests/e2e/test_api_surface.py holds them to kube-apiserver's. */
#include "server/discovery.h"
#include "server/openapi.h"
#include "server/tables/column.h"
#include "server/tables/tables.h"
#include "support/expect.h"
#include "support/test.h"

static bool serves_reads_of_apps(const Resource *resource, const Subresource *subresource, const char *verb)
{
    return g_str_equal(resource->plural, "deployments") && g_str_equal(verb, "get") &&
           (!subresource || g_str_equal(subresource->name, "scale"));
}

TEST(discovery_lists_only_what_is_served)
{
    g_auto(Arena) arena = {0};
    const Discovery discovery = {"127.0.0.1:1", serves_reads_of_apps};
    const char *type;
    expect_tree(value_get(discovery_answer(&arena, &discovery, "/apis/apps/v1", NULL, &type), "resources"),
                "[{name: deployments, singularName: deployment, namespaced: true, kind: Deployment, verbs: [get],"
                "  shortNames: [deploy], categories: [all]},"
                " {name: deployments/scale, singularName: '', namespaced: true, group: autoscaling, version: v1,"
                "  kind: Scale, verbs: [get]}]");
    assert_int_equal(value_count(value_get(discovery_answer(&arena, &discovery, "/apis/", NULL, &type), "groups")), 1);
    static const char *const unserved[] = {
        "/apis/batch", "/apis/batch/v1", "/apis/apps/v2", "/apis/v1", "/apis//", "/apis/apps/v1/deployments", "/", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(unserved); i++)
        assert_null(discovery_answer(&arena, &discovery, unserved[i], NULL, &type));
}

TEST(ages_are_rounded_down_to_two_units)
{
    static const struct {
        int64_t seconds;
        const char *text;
    } cases[] = {{-2, "<invalid>"}, {-1, "0s"},      {119, "119s"},      {120, "2m"},        {599, "9m59s"},
                 {659, "10m"},      {10799, "179m"}, {10860, "3h1m"},    {28860, "8h"},      {172799, "47h"},
                 {176400, "2d1h"},  {694800, "8d"},  {63071999, "729d"}, {63158400, "2y1d"}, {252374400, "8y"}};
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(cell_duration(&arena, cases[i].seconds * INSTANT_SECOND), cases[i].text);
}

TEST(a_pod_shows_its_restarts)
{
    g_auto(Arena) arena = {0};
    const Value *pod = test_value(
        &arena, "{metadata: {name: a, creationTimestamp: '1970-01-01T00:00:01Z'}, spec: {containers: [{name: c}]},"
                " status: {phase: Running, containerStatuses: [{restartCount: 3, state: {waiting: {reason: Oops}},"
                " lastState: {terminated: {finishedAt: '1970-01-01T00:55:00Z'}}}]}}");
    expect_tree(tables_row(&arena, schema_resource_named("pod"), pod, INCLUDE_NONE, 3600 * INSTANT_SECOND),
                "{cells: [a, 0/1, Oops, 3 (5m ago), 59m, <none>, <none>, <none>, <none>], object: null}");
}

TEST(every_kind_has_a_cell_for_each_column_even_when_empty)
{
    g_auto(Arena) arena = {0};
    RESOURCE_EACH (resource) {
        const Value *row = tables_row(&arena, resource, value_new(&arena, VALUE_MAP), INCLUDE_METADATA, 0);
        const Value *columns = value_get(tables_new(&arena, resource, NULL, true), "columnDefinitions");
        assert_int_equal(value_count(value_get(row, "cells")), value_count(columns));
    }
}

static void expect_references_resolved(const Value *value, const Value *schemas)
{
    const Value *reference = value_get(value, "$ref");
    if (value_is(reference, VALUE_STRING))
        assert_non_null(value_get(schemas, strrchr(reference->text, '/') + 1));
    VALUE_EACH (child, value)
        expect_references_resolved(child, schemas);
}

static Value *fetch(Arena *arena, const char *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    assert_string_equal(openapi_answer(text, path), "application/json");
    return test_value(arena, "%s", text->str);
}

TEST(each_openapi_document_is_whole)
{
    g_auto(Arena) arena = {0};
    const Value *versions = value_get(fetch(&arena, "/openapi/v3"), "paths");
    assert_non_null(value_get(versions, "apis/apps/v1"));
    VALUE_EACH (version, versions) {
        const Value *document = fetch(&arena, value_text_at(version, "serverRelativeURL"));
        expect_references_resolved(document, value_at(document, "components.schemas"));
    }
    assert_null(openapi_answer(NULL, "/openapi/v3/apis/apps/v9"));
}

TEST(every_description_names_a_message_or_a_field)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("data/api-descriptions.txt", &text, NULL, NULL));
    const Message *message = NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        bool is_field = *line == ' ';
        line += is_field;
        const char *name = strsep(&line, " ");
        if (*name && *name != '#' && !(is_field ? !!schema_member(message, name) : !!(message = schema_message(name))))
            fail_msg("%s is not in the schema", name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(discovery_lists_only_what_is_served),
        cmocka_unit_test(ages_are_rounded_down_to_two_units),
        cmocka_unit_test(a_pod_shows_its_restarts),
        cmocka_unit_test(every_kind_has_a_cell_for_each_column_even_when_empty),
        cmocka_unit_test(each_openapi_document_is_whole),
        cmocka_unit_test(every_description_names_a_message_or_a_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
