/* A pod's service account. tests/e2e/test_kubeconfig.py has the kubeconfigs. */
#include <glib/gstdio.h>

#include "client/credentials.h"
#include "script.h"

static const char *const account_files[] = {"token", "namespace", "ca.crt"};
static char *folder;

static void put_file(const char *name, const char *text)
{
    assert_true(g_file_set_contents(arena_printf(&script.arena, "%s/%s", folder, name), text, -1, NULL));
}

static int enter_pod(void **state)
{
    script_begin(state);
    folder = g_dir_make_tmp("account-XXXXXX", NULL);
    put_file("token", "first\n");
    put_file("namespace", "shop");
    put_file("ca.crt", "-----BEGIN CERTIFICATE-----");
    g_setenv("HOME", folder, true);
    g_unsetenv("KUBECONFIG");
    g_unsetenv("POD_NAMESPACE");
    g_setenv("KUBERNETES_SERVICE_HOST", "::1", true);
    g_setenv("KUBERNETES_SERVICE_PORT", "443", true);
    return 0;
}

static int leave_pod(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(account_files); i++)
        g_remove(arena_printf(&script.arena, "%s/%s", folder, account_files[i]));
    g_rmdir(folder);
    g_free(folder);
    return script_end(state);
}

static const char *authorization(Credentials *credentials)
{
    Headers headers = {0};
    assert_int_equal(credentials_prepare(credentials), CREDENTIALS_READY);
    credentials_add_headers(credentials, &script.arena, &headers);
    return headers_get(headers, "Authorization");
}

TEST(a_pod_with_no_kubeconfig_uses_its_account)
{
    g_autoptr(Access) access = access_load(&(AccessOptions){.service_account = folder}, NULL);
    assert_string_equal(access_server(access), "https://[::1]:443");
    assert_string_equal(access_namespace(access), "shop");
    assert_string_equal(access->endpoint.authority, "-----BEGIN CERTIFICATE-----");
    assert_false(access->endpoint.skips_verification);
}

TEST(a_context_that_was_asked_for_is_never_replaced_by_the_account)
{
    g_autoptr(GError) error = NULL;
    assert_null(access_load(&(AccessOptions){.context = "prod", .service_account = folder}, &error));
    assert_non_null(strstr(error->message, "there is no kubeconfig"));
}

TEST(the_token_is_read_again_each_minute_and_when_it_is_refused)
{
    Access *access = access_load(&(AccessOptions){.service_account = folder}, NULL);
    Credentials *credentials = credentials_new(script.loop, access, &script.transport, NULL, NULL);
    put_file("token", "second");
    assert_string_equal(authorization(credentials), "Bearer first");
    script_wait(SECONDS(60));
    assert_string_equal(authorization(credentials), "Bearer second");

    put_file("token", "third");
    assert_true(credentials_refused(credentials, credentials_generation(credentials)));
    assert_string_equal(authorization(credentials), "Bearer third");

    put_file("token", "");
    script_wait(SECONDS(60));
    assert_string_equal(authorization(credentials), "Bearer third");
    credentials_free(credentials);
}

#define IN_POD(test) cmocka_unit_test_setup_teardown(test, enter_pod, leave_pod)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_POD(a_pod_with_no_kubeconfig_uses_its_account),
        IN_POD(a_context_that_was_asked_for_is_never_replaced_by_the_account),
        IN_POD(the_token_is_read_again_each_minute_and_when_it_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
