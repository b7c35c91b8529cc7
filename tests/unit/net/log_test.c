/* The lines that the log writes. */
#include <sys/mman.h>
#include <unistd.h>

#include "net/log.h"
#include "support/test.h"

static int real_stderr;

static void capture(LogLevel level, LogFormat format)
{
    log_configure(level, format);
    real_stderr = dup(STDERR_FILENO);
    int file = memfd_create("log", 0);
    dup2(file, STDERR_FILENO);
    close(file);
}

/* Each time is given as T. */
static void expect_logged(const char *expected)
{
    char text[1000] = {0};
    ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    g_autoptr(GRegex) time = g_regex_new("\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{6}Z", 0, 0, NULL);
    g_autofree char *timeless = g_regex_replace_literal(time, text, size, 0, "T", 0, NULL);
    assert_string_equal(timeless, expected);
}

TEST(writes_pairs_as_text)
{
    capture(LOG_INFO, LOG_TEXT);
    log_info("bound a pod", "pod", "default/web-0", "absent", NULL, "empty", "", "tries", LOG_NUMBER(INT64_MIN));
    log_error("stopping");
    expect_logged("ts=T level=info msg=\"bound a pod\" pod=default/web-0 empty=\"\" tries=-9223372036854775808\n"
                  "ts=T level=error msg=stopping\n");
}

TEST(writes_pairs_as_json)
{
    capture(LOG_INFO, LOG_JSON);
    log_warning("slow", "absent", NULL, "pod", "default/web-0");
    expect_logged("{\"ts\":\"T\",\"level\":\"warning\",\"msg\":\"slow\",\"pod\":\"default/web-0\"}\n");
}

TEST(a_value_cannot_forge_a_pair_or_a_line)
{
    capture(LOG_INFO, LOG_TEXT);
    log_info("said", "a", "x=y", "b", "\" c=\"\\", "d", "\n\x1b[2J\u0100\xc2\x85", "e", "\xff");
    expect_logged("ts=T level=info msg=said a=\"x=y\" b=\"\\\" c=\\\"\\\\\" d=\"\\u000a\\u001b[2J\u0100\\u0085\" "
                  "e=\"\ufffd\"\n");
}

TEST(leaves_out_what_is_too_detailed_unevaluated)
{
    int n_evaluated = 0;
    capture(LOG_WARNING, LOG_TEXT);
    log_debug("hidden", "n", LOG_NUMBER(++n_evaluated));
    log_info("hidden", "n", LOG_NUMBER(++n_evaluated));
    log_warning("shown", "n", LOG_NUMBER(++n_evaluated));
    expect_logged("ts=T level=warning msg=shown n=1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_pairs_as_text),
        cmocka_unit_test(writes_pairs_as_json),
        cmocka_unit_test(a_value_cannot_forge_a_pair_or_a_line),
        cmocka_unit_test(leaves_out_what_is_too_detailed_unevaluated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
