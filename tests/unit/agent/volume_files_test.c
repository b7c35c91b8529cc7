/* The files of volumes, among what containers may have done to them. */
#include <unistd.h>

#include "support/test.h"

#include "agent/setup/disk.h"
#include "agent/setup/projection.h"

static char *home, *scratch;

/* Each case runs in a folder of its own, which has the folder volume and the file outside/precious. */
static int begin(G_GNUC_UNUSED void **state)
{
    home = g_get_current_dir();
    scratch = g_dir_make_tmp("berth-volume-XXXXXX", NULL);
    return !scratch || chdir(scratch) || mkdir("volume", 0700) || mkdir("outside", 0700) ||
           !disk_write("outside/precious", bytes_of_text("x"), 0600, NULL);
}

static int end(G_GNUC_UNUSED void **state)
{
    struct stat status;
    bool is_unharmed = stat("outside/precious", &status) == 0 && (status.st_mode & ALLPERMS) == 0600;
    bool is_clean = chdir(home) == 0 && disk_remove(scratch, NULL, NULL);
    g_free(home);
    g_free(scratch);
    return !is_unharmed || !is_clean;
}

static size_t count_entries(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void expect_file(const char *path, const char *text)
{
    g_autofree char *found = NULL;
    assert_true(g_file_get_contents(path, &found, NULL, NULL));
    assert_string_equal(found, text);
}

static bool project(const char *first, const char *second, const char *text)
{
    PayloadFile files[] = {{first, bytes_of_text(text), 0644, (uid_t)-1},
                           {second, bytes_of_text(text), 0644, (uid_t)-1}};
    return projection_write("volume", &(Payload){{files, second ? 2 : 1}, -1}, NULL);
}

TEST(a_projection_changes_whole_and_only_when_it_must)
{
    assert_true(project("a", "b/c", "one"));
    g_autofree char *before = g_file_read_link("volume/..data", NULL);
    assert_true(project("a", "b/c", "one"));
    g_autofree char *after = g_file_read_link("volume/..data", NULL);
    assert_string_equal(before, after);

    assert_false(project("a", "a/b", "two"));
    expect_file("volume/a", "one");
    expect_file("volume/b/c", "one");

    assert_true(project("a", NULL, "one"));
    assert_int_equal(count_entries("volume"), 3);
    assert_true(project("a/b", NULL, "ne"));
    expect_file("volume/a/b", "ne");
}

TEST(a_projection_that_broke_off_is_mended)
{
    assert_true(project("a", NULL, "one"));
    assert_int_equal(unlink("volume/a") | mkdir("volume/..2000", 0700) | symlink("..2000", "volume/..data_tmp"), 0);
    assert_true(project("a", NULL, "one"));
    expect_file("volume/a", "one");
    assert_int_equal(count_entries("volume"), 3);
}

TEST(a_sub_path_does_not_follow_a_link_out)
{
    g_autofree char *absolute = g_build_filename(scratch, "outside", NULL);
    assert_int_equal(symlink("../outside", "volume/up") | symlink(absolute, "volume/root") |
                         symlink("../outside/new", "volume/dangling") | symlink("loop", "volume/loop"),
                     0);
    const char *const paths[] = {"up",       "up/precious", "up/new/deep", "root",
                                 "root/new", "dangling",    "dangling/x",  "loop"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_false(disk_mount_sub_path("volume", paths[i], "target", NULL));
    assert_int_equal(count_entries("outside"), 1);
    assert_int_equal(count_entries("."), 2);
}

TEST(a_tree_of_any_depth_is_removed_but_not_what_it_links_to)
{
    assert_int_equal(symlink("../outside", "volume/link") | chdir("volume"), 0);
    for (int depth = 0; depth < 300; depth++)
        assert_int_equal(mkdir("a-name-of-some-length", 0700) || chdir("a-name-of-some-length"), 0);
    assert_int_equal(chdir(scratch), 0);
    atomic_bool is_cancelled = true;
    assert_false(disk_remove("volume", &is_cancelled, NULL));
    assert_true(disk_remove("volume", NULL, NULL));
    assert_int_equal(count_entries("."), 1);
    assert_true(disk_remove("volume", NULL, NULL));
}

TEST(a_group_gets_the_files_but_not_what_they_link_to)
{
    assert_int_equal(
        symlink("../outside/precious", "volume/link") || mkdir("volume/a", 0700) || mkfifo("volume/a/pipe", 0400), 0);
    assert_false(disk_is_shared("volume", getgid()));
    assert_true(disk_share("volume", getgid(), NULL, NULL));
    assert_true(disk_is_shared("volume", getgid()) && disk_is_shared("volume/a", getgid()));
    struct stat status;
    assert_int_equal(stat("volume/a/pipe", &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, 0660);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_projection_changes_whole_and_only_when_it_must),
        CASE(a_projection_that_broke_off_is_mended),
        CASE(a_sub_path_does_not_follow_a_link_out),
        CASE(a_tree_of_any_depth_is_removed_but_not_what_it_links_to),
        CASE(a_group_gets_the_files_but_not_what_they_link_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
