#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/input/files.h"

static const struct {
    const char *path, *text;
} tree[] = {
    {"app/b.yml", "kind: B"},
    {"app/a.yaml", "kind: A\n---\nkind: A2"},
    {"app/Z.json", "{\"kind\": \"Z\"}"},
    {"app/ab/c.yaml", "kind: C"},
    {"app/notes.txt", "kind: Notes"},
    {"deep/er/d.yaml", "kind: D"},
    {"bad/1.yaml", "a:\n\tb: 1"},
    {"bad/2.yaml", "kind: Good"},
    {"empty.yaml", "# nothing\n"},
    {"overlay/kustomization.yaml", "resources: [a.yaml]"},
    {"renamed.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"},
    {"chart/Chart.yaml", "name: web"},
    {"chart/templates/web.yaml", "kind: {{ .Values.kind }}"},
};

static int enter_tree(void **state)
{
    *state = g_dir_make_tmp("berth-files-XXXXXX", NULL);
    assert_int_equal(chdir(*state), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(tree); i++) {
        g_autofree char *folder = g_path_get_dirname(tree[i].path);
        assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
        assert_true(g_file_set_contents_full(tree[i].path, tree[i].text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    return symlink("..", "app/ab/loop") || symlink("../deep/er/d.yaml", "app/link.yaml");
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static int remove_tree(void **state)
{
    g_autofree char *root = *state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

typedef struct {
    Faults faults;
    GString *seen;
} Log;

static bool log_object(void *context, Value *object, G_GNUC_UNUSED Arena *arena)
{
    Log *log = context;
    g_string_append_printf(log->seen, "%s=%s ", log->faults.file, value_text_at(object, "kind"));
    return !value_text_is(value_get(object, "kind"), "Notes");
}

TEST(paths)
{
    static const struct {
        const char *paths;
        bool recursive;
        const char *seen; /* A pattern: the objects, then the errors. */
    } cases[] = {
        {"app", false, "app/Z.json=Z app/a.yaml=A app/a.yaml=A2 app/b.yml=B app/link.yaml=D "},
        {"app/", true, "app/Z.json=Z app/a.yaml=A app/a.yaml=A2 app/ab/c.yaml=C app/b.yml=B app/link.yaml=D "},
        {"app/b.yml empty.yaml app/Z.json", false, "app/b.yml=B app/Z.json=Z "},
        {"app/notes.txt app/b.yml", false, "app/notes.txt=Notes "},
        {"bad gone app/b.yml", false, "bad/2.yaml=Good app/b.yml=B [bad/1.yaml: *tab*][gone: *No such file*]"},
        {"deep", false, "[deep: *add -R*]"},
        {"empty.yaml", false, "[empty.yaml: *no objects]"},
        {"overlay", false, "[overlay/kustomization.yaml: *kubectl kustomize overlay *]"},
        {"renamed.yaml", false, "[renamed.yaml: *kubectl kustomize*]"},
        {"chart", true, "[chart: *helm template chart *]"},
        {"https://localhost/a.yaml", false, "[https://localhost/a.yaml: *does not download*]"},
        {"- -", false, "<stdin>=B [<stdin>: *twice]"},
    };
    assert_non_null(freopen("app/b.yml", "r", stdin));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) names = g_strsplit(cases[i].paths, " ", 0);
        g_autoptr(GString) seen = g_string_new("");
        Log log = {.seen = seen};
        FileOptions options = {(const char *const *)names, g_strv_length(names), cases[i].recursive};
        bool ok = files_read(&options, log_object, &log, &log.faults);
        SPAN_EACH (error, log.faults.errors)
            g_string_append_printf(seen, "[%s: %s]", error->file, error->message);
        if (!g_pattern_match_simple(cases[i].seen, seen->str))
            fail_msg("%s gave %s", cases[i].paths, seen->str);
        assert_int_equal(ok, log.faults.errors.n == 0 && !strstr(seen->str, "Notes"));
        assert_null(log.faults.file);
        faults_clear(&log.faults);
    }
}

static void log_progress(void *out, const char *file, uint64_t bytes_read, uint64_t total)
{
    g_string_printf(out, "%s %d/%d", file, (int)bytes_read, (int)total);
}

TEST(progress_reaches_the_size)
{
    g_autoptr(GString) last = g_string_new("");
    g_autoptr(GString) seen = g_string_new("");
    Log log = {.seen = seen};
    FileOptions options = {(const char *[]){"app/b.yml"}, 1, .progress = log_progress, .progress_context = last};
    assert_true(files_read(&options, log_object, &log, &log.faults));
    assert_string_equal(last->str, "app/b.yml 7/7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths), cmocka_unit_test(progress_reaches_the_size)};
    return cmocka_run_group_tests(tests, enter_tree, remove_tree);
}
