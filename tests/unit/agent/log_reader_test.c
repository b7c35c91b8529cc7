#include "agent/port/log_reader.h"

#include <stdio.h>
#include <unistd.h>

#include "agent/port/log_files.h"
#include "support/test.h"

#define AT(second) "2030-01-02T03:04:0" second "Z "
#define LINE(text) AT("5") "stdout F " text "\n"

typedef struct {
    char *folder;
    const char *path;
    Arena arena;
} Log;

static int log_open(void **state)
{
    Log *log = *state = g_new0(Log, 1);
    log->folder = g_dir_make_tmp("berth-log-XXXXXX", NULL);
    log->path = arena_printf(&log->arena, "%s/1.log", log->folder);
    return 0;
}

static int log_close(void **state)
{
    g_autofree Log *log = *state;
    g_autoptr(GDir) entries = g_dir_open(log->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));)
        remove(arena_printf(&log->arena, "%s/%s", log->folder, name));
    remove(log->folder);
    g_free(log->folder);
    arena_clear(&log->arena);
    return 0;
}

static void append(const char *path, const char *text)
{
    FILE *file = fopen(path, "a");
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static const char *set_aside(Log *log, int second)
{
    const char *aside = log_files_name_aside(&log->arena, log->path, second * INSTANT_SECOND);
    assert_int_equal(rename(log->path, aside), 0);
    return aside;
}

static void expect_next(LogReader *reader, const char *text, LogProgress end)
{
    g_autoptr(GString) out = g_string_new(NULL);
    LogProgress progress;
    do
        progress = log_reader_next(reader, out, NULL);
    while (progress == READING_GOES_ON);
    assert_string_equal(out->str, text);
    assert_int_equal(progress, end);
}

static void expect_all(const Log *log, LogQuery query, const char *text)
{
    g_autoptr(LogReader) reader = log_reader_new(log->path, &query, NULL);
    expect_next(reader, text, READING_DONE);
}

TEST(shows_what_the_query_asks_for)
{
    const Log *log = *state;
    expect_all(log, (LogQuery){3}, "");
    append(log->path, AT("1.5") "stdout F one  two\n");
    append(log->path, "not a line of the runtime's\n\n");
    append(log->path, AT("2.123456789") "stderr P lo\n");
    append(log->path, AT("3") "stderr F ng\n");
    append(log->path, "2030-01-02T04:04:04.01+01:00 stdout F \n");
    append(log->path, AT("5") "stdout F half writ");
    Instant third;
    assert_true(instant_parse("2030-01-02T03:04:03Z", &third));
    expect_all(log, (LogQuery){-1}, "one  two\nlong\n\n");
    expect_all(log, (LogQuery){INT64_MAX}, "one  two\nlong\n\n");
    expect_all(log, (LogQuery){0}, "");
    expect_all(log, (LogQuery){3}, "long\n\n");
    expect_all(log, (LogQuery){-1, .most_bytes = 10}, "one  two\nl");
    expect_all(log, (LogQuery){-1, .most_bytes = 4, .shows_times = true, .follows = true}, "2030");
    expect_all(log, (LogQuery){-1, .since = third}, "ng\n\n");
    expect_all(log, (LogQuery){-1, .shows_times = true},
               AT("1.500000000") "one  two\n" AT("2.123456789") "long\n2030-01-02T04:04:04.010000000+01:00 \n");
}

TEST(a_tail_spans_blocks_and_files)
{
    Log *log = *state;
    g_autoptr(GString) all = g_string_new(NULL);
    size_t starts[3000];
    for (int file = 0, n = 0; file < 3; file++) {
        g_autoptr(GString) lines = g_string_new(NULL);
        for (; n < 1000 * (file + 1); n++) {
            int width = n == 2500 ? 100000 : n % 90;
            starts[n] = all->len;
            g_string_append_printf(lines, LINE("%*d"), width, n);
            g_string_append_printf(all, "%*d\n", width, n);
        }
        append(log->path, lines->str);
        if (file < 2)
            set_aside(log, file);
    }
    append(arena_printf(&log->arena, "%s.19700101-000000.gz", log->path), LINE("compressed"));
    append(arena_printf(&log->arena, "%s/11.log", log->folder), LINE("another run"));
    static const int tails[] = {1, 499, 500, 999, 1000, 1001, 2000, 2999, 3000, 3001};
    for (size_t i = 0; i < G_N_ELEMENTS(tails); i++)
        expect_all(log, (LogQuery){tails[i]}, all->str + starts[MAX(3000 - tails[i], 0)]);
    expect_all(log, (LogQuery){-1}, all->str + starts[2000]);
}

TEST(without_following_it_ends_where_the_log_did)
{
    const Log *log = *state;
    append(log->path, LINE("a"));
    g_autoptr(LogReader) reader = log_reader_new(log->path, &(LogQuery){-1}, NULL);
    append(log->path, LINE("b"));
    expect_next(reader, "a\n", READING_DONE);
}

TEST(a_follower_misses_nothing_through_rotations)
{
    Log *log = *state;
    g_autoptr(LogReader) reader = log_reader_new(log->path, &(LogQuery){-1, .follows = true}, NULL);
    expect_next(reader, "", READING_WAITS);
    append(log->path, LINE("a") AT("5") "stdout F b");
    expect_next(reader, "a\n", READING_WAITS);
    const char *first = set_aside(log, 1);
    append(first, "c\n");
    expect_next(reader, "bc\n", READING_WAITS);
    append(log->path, "");
    expect_next(reader, "", READING_WAITS);
    append(first, LINE("late"));
    append(log->path, LINE("d"));
    set_aside(log, 2);
    append(log->path, LINE("e"));
    expect_next(reader, "late\nd\ne\n", READING_WAITS);

    append(log->path, LINE("f"));
    set_aside(log, 3);
    LogFiles old = log_files_list(&log->arena, log->path);
    SPAN_EACH (name, old)
        remove(*name);
    append(log->path, LINE("g"));
    expect_next(reader, "f\ng\n", READING_WAITS);

    assert_int_equal(truncate(log->path, 0), 0);
    expect_next(reader, "", READING_WAITS);
    append(log->path, LINE("h"));
    expect_next(reader, "h\n", READING_WAITS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(shows_what_the_query_asks_for, log_open, log_close),
        cmocka_unit_test_setup_teardown(a_tail_spans_blocks_and_files, log_open, log_close),
        cmocka_unit_test_setup_teardown(without_following_it_ends_where_the_log_did, log_open, log_close),
        cmocka_unit_test_setup_teardown(a_follower_misses_nothing_through_rotations, log_open, log_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
