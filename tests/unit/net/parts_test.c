/* Targets, certificates and metrics. */
#include <math.h>

#include "net/metrics.h"
#include "net/site.h"

TEST(takes_a_target_apart)
{
    g_auto(Arena) arena = {0};
    Target target;
    assert_true(target_parse(&arena, "//api/a%2Fb+c/?x=1+2%3D&&flag&x=3&y=/?=", &target));
    assert_int_equal(target.segments.n, 2);
    assert_string_equal(target.segments.items[1], "a/b+c");
    assert_string_equal(target_parameter(&target, "x"), "1 2=");
    assert_string_equal(target_parameter(&target, "flag"), "");
    assert_string_equal(target_parameter(&target, "y"), "/?=");
    assert_null(target_parameter(&target, "X"));
    static const char *const bad[] = {"/%", "/%4", "/%4/", "/%zz", "/a%00", "/?a=%", "/?%00=b"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(target_parse(&arena, bad[i], &target));
}

TEST(what_is_escaped_stays_one_piece)
{
    static const char *const texts[] = {"a/b?c=d&e#f", "1+1 é\r\n%41", ".", ".."};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_auto(Arena) arena = {0};
        g_autoptr(GString) text = g_string_new("/");
        http_append_escaped(text, texts[i]);
        http_append_escaped(g_string_append(text, "?q="), texts[i]);
        Target target;
        assert_true(target_parse(&arena, text->str, &target));
        assert_null(strpbrk(text->str, ". \r\n#"));
        assert_string_equal(target.segments.items[0], texts[i]);
        assert_string_equal(target_parameter(&target, "q"), texts[i]);
    }
}

TEST(checks_a_certificate_against_its_request)
{
    const KeyPair *serving = &keys()->serving, *authority = &keys()->authority;
    CertificateRequest request = {.hosts = (const char *[]){"site.test", "127.0.0.1", NULL}, .expires = loop_now()};
    assert_true(certificate_satisfies(serving, &request, authority));
    assert_false(certificate_satisfies(serving, &request, &keys()->other_authority));
    assert_false(certificate_satisfies(serving, &request, NULL));
    assert_false(certificate_satisfies(&(KeyPair){serving->certificate, authority->key}, &request, authority));
    assert_false(certificate_satisfies(&(KeyPair){"", ""}, &request, authority));
    request.hosts = (const char *[]){"site.test", "::1", NULL};
    assert_false(certificate_satisfies(serving, &request, authority));
    request.hosts = NULL;
    assert_true(certificate_satisfies(authority, &request, NULL));
    request.expires += 7200 * INSTANT_SECOND;
    assert_false(certificate_satisfies(serving, &request, authority));
}

TEST(issues_for_a_long_name_and_not_from_a_broken_authority)
{
    g_auto(Arena) arena = {0};
    g_autofree char *name = g_strnfill(200, 'n');
    CertificateRequest request = {USE_CLIENT, name, .expires = loop_now() + 60 * INSTANT_SECOND};
    KeyPair pair = issue(&arena, request, &keys()->authority);
    assert_true(certificate_satisfies(&pair, &request, &keys()->authority));
    g_autoptr(GError) error = NULL;
    assert_false(certificate_issue(&arena, &request, &(KeyPair){pair.certificate, keys()->client.key}, &pair, &error));
    expect_within(error->message, "the certificate authority: cannot use the key with the certificate");
}

TEST(prints_metrics)
{
    static const Metric calls = {"calls_total", "Calls.", METRIC_COUNTER, {"code", "host"}};
    static const Metric level = {"level", "Level.", METRIC_GAUGE};
    static const Metric wait = {"wait", "Wait.", METRIC_HISTOGRAM, {"by"}, {0.001, 2, 2}};
    static const double sizes[] = {1, 50};
    static const Metric size = {"size", "Size.", METRIC_HISTOGRAM, .buckets = {.n = 2, .bounds = sizes}};
    g_autoptr(Metrics) metrics = metrics_new();
    series_add(metrics_series(metrics, &calls, "200", "a\"\\\n"), 1);
    series_set(metrics_series(metrics, &level), INFINITY);
    series_add(metrics_series(metrics, &calls, "200", "b"), 0.1);
    series_add(metrics_series(metrics, &calls, "200", "a\"\\\n"), 1234567);
    series_observe(metrics_series(metrics, &wait, "x"), 0.002);
    series_observe(metrics_series(metrics, &wait, "x"), 7);
    series_observe(metrics_series(metrics, &size), 2);
    series_observe(metrics_series(NULL, &size), 2);
    g_autoptr(GString) text = g_string_new(NULL);
    metrics_print(metrics, text);
    expect_within(text->str, "# HELP calls_total Calls.\n# TYPE calls_total counter\n"
                             "calls_total{code=\"200\",host=\"a\\\"\\\\\\n\"} 1234568\n"
                             "calls_total{code=\"200\",host=\"b\"} 0.1\n"
                             "# HELP level Level.\n# TYPE level gauge\nlevel +Inf\n"
                             "# HELP wait Wait.\n# TYPE wait histogram\n"
                             "wait_bucket{by=\"x\",le=\"0.001\"} 0\nwait_bucket{by=\"x\",le=\"0.002\"} 1\n"
                             "wait_bucket{by=\"x\",le=\"+Inf\"} 2\nwait_sum{by=\"x\"} 7.002\nwait_count{by=\"x\"} 2\n");
    expect_within(text->str, "size_bucket{le=\"1\"} 0\nsize_bucket{le=\"50\"} 1\n");
    expect_within(text->str, "\nprocess_resident_memory_bytes ");
}

TEST(bounds_the_series_of_a_metric)
{
    static const Metric metric = {"m", "M.", METRIC_COUNTER, {"n"}};
    g_autoptr(Metrics) metrics = metrics_new();
    for (int i = 0; i <= 1000; i++) {
        g_autofree char *value = g_strdup_printf("%d", i);
        assert_int_equal(metrics_series(metrics, &metric, value) != NULL, i < 1000);
    }
    assert_non_null(metrics_series(metrics, &metric, "0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_a_target_apart),
        cmocka_unit_test(what_is_escaped_stays_one_piece),
        cmocka_unit_test(checks_a_certificate_against_its_request),
        cmocka_unit_test(issues_for_a_long_name_and_not_from_a_broken_authority),
        cmocka_unit_test(prints_metrics),
        cmocka_unit_test(bounds_the_series_of_a_metric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
