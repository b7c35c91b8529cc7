#include "support/test.h"

#include "base/error.h"
#include "doc/reader.h"
#include "doc/writer.h"

#define A "{\"apiVersion\":\"v1\",\"kind\":\"A\"}"
#define B "{\"apiVersion\":\"v1\",\"kind\":\"B\"}"
#define YAML_A "apiVersion: v1\nkind: A\n"
#define YAML_B "apiVersion: v1\nkind: B\n"
#define SIZED(bytes) bytes, .size = sizeof(bytes) - 1

typedef struct {
    const char *objects; /* As compact JSON, one after the other. */
    const char *faults;  /* A pattern for all of "E line: message" and "W line: message", a line each. */
    const char *text;
    size_t size; /* If the text holds NUL. */
} Case;

typedef struct {
    const char *text;
    size_t left, step;
    bool breaks_at_end;
} Text;

static ssize_t read_text(void *context, char *buffer, size_t size, GError **error)
{
    Text *text = context;
    if (text->left == 0 && text->breaks_at_end) {
        error_set(error, BERTH_ERROR_IO, "the disk broke");
        return -1;
    }
    size = MIN(size, MIN(text->left, text->step));
    memcpy(buffer, text->text, size);
    text->text += size;
    text->left -= size;
    return (ssize_t)size;
}

static bool write_object(void *out, Value *object, G_GNUC_UNUSED Arena *arena)
{
    writer_json(out, object, JSON_COMPACT);
    return true;
}

static void check_in_steps(const Case *c, size_t step)
{
    g_auto(Faults) faults = {0};
    g_autoptr(GString) objects = g_string_new("");
    g_autoptr(GString) said = g_string_new("");
    Text text = {c->text, c->size ? c->size : strlen(c->text), step};
    bool ok = reader_read((ByteSource){read_text, &text}, write_object, objects, &faults);
    SPAN_EACH (fault, faults.errors)
        g_string_append_printf(said, "E %u: %s\n", fault->line, fault->message);
    SPAN_EACH (fault, faults.warnings)
        g_string_append_printf(said, "W %u: %s\n", fault->line, fault->message);
    g_autofree char *pattern = g_strdup_printf(*c->faults ? "\\A%s.*\n\\z" : "\\A%s\\z", c->faults);
    if (!g_str_equal(objects->str, c->objects) || !g_regex_match_simple(pattern, said->str, 0, 0))
        fail_msg("%s\ngave %s\n%snot  %s\n%s", c->text, objects->str, said->str, c->objects, c->faults);
    assert_int_equal(ok, faults.errors.n == 0);
}

/* A pipe may cut the text anywhere. */
static void check(const Case *cases, size_t n)
{
    for (const Case *c = cases; c < cases + n; c++) {
        check_in_steps(c, SIZE_MAX);
        check_in_steps(c, 1);
        check_in_steps(c, 7);
    }
}

TEST(documents)
{
    static const Case cases[] = {
        {"", "", ""},
        {"", "", "# nothing\n---\n---\nnull\n---\n~\n"},
        {A B, "", "---\n# Source: a.yaml\n" YAML_A "---\n# Source: empty.yaml\n--- # b\n" YAML_B "---"},
        {A B, "", YAML_A "--- \t\r\n" YAML_B},
        {A B, "", YAML_A "...\n# fine\n---#b\n" YAML_B},
        {A B, "E 3: invalid document separator", YAML_A "--- {a: b}\n" YAML_B},
        {A B, "E 3: invalid document separator", YAML_A "----\n" YAML_B},
        {A, "E 1: .*%YAML", "%YAML 1.1\n---\n" YAML_A},
        {"{\"a\":\"---\\n\"}", "", "a: |\n  ---\n"},
        {"{\"a\":1}", "E 3: the alias \\*x has no anchor", "a: &x 1\n---\nb: *x\n"},
        {A B, "E 2: .*\nE 7: ", "a: 1\n b: 2\n---\n" YAML_A "---\n\tc: 1\n---\n" YAML_B},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(json_or_yaml)
{
    static const Case cases[] = {
        {A B A, "", "\n " A B "\nnull\r\n" A "\n"},
        {A, "", "{apiVersion: v1, kind: A}"},
        {A, "", "{\"apiVersion\": \"v1\", \"kind\": \"A\",}"},
        {A B A, "", A "\n---\n" B "\n---\n" YAML_A},
        {A B, "", A "\n" YAML_B},
        {A B, "E 2: invalid JSON.*only JSON may follow", A B "\n---\n" YAML_A},
        {A B, "", "{\"items\": [" A "," B ",], \"kind\": \"List\"}"},
        {"{\"a\":2}", "W 1: duplicate key", "{\"a\": 1, \"a\": 2,}"},
        {"", "E 3: invalid JSON", "{\n\"a\": 1\n\"b\": 2\n}"},
        {A, "E 1: invalid JSON.*cut short", "{\"items\": [" A ", {\"kind\": \"B"},
        {"", "E 2: invalid YAML.*comma", "{a: 1,\n b: [2}\n"},
        {A, "E 1: .*is a list", A "[]"},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(lists)
{
    static const Case cases[] = {
        {A B, "", "{\"apiVersion\":\"v1\",\"items\":[" A "," B "],\"kind\":\"List\"}"},
        {A B, "", "items:\n- " A "\n- " B "\nkind: List\nmetadata: {name: named}\n"},
        {"", "", "kind: List\nitems: []\n---\nkind: PodList\nitems:\n"},
        {A B, "", "kind: AList\napiVersion: v1\nitems: [{}, " B "]"},
        {A A, "", "items: [{}, {}]\nkind: AList\napiVersion: v1\n"},
        {A A, "", "{\"items\": [{}, {},], \"kind\": \"AList\", \"apiVersion\": \"v1\"}"},
        {"{\"a\":1}", "", "{apiVersion: v1, kind: List, items: [{a: 1}]}"},
        {A A, "", "kind: List\nitems:\n- &a " A "\n- *a\n"},
        {A B, "", "items:\n- &a " A "\n- {<<: *a, kind: B}\nkind: List\n"},
        {A, "", "kind: List\nitems: &all [" A "]\nagain: *all\n"},
        {A, "", "kind: List\n<<: {items: [" A "]}\n"},
        {A B, "W 3: .*List inside a List", "kind: List\nitems:\n- {apiVersion: v1, kind: AList, items: [{}]}\n- " B},
        {"{\"kind\":\"Cart\",\"items\":[\"x\",{\"kind\":\"y\"}]}", "", "kind: Cart\nitems: [x, {kind: 'y'}]"},
        {"{\"items\":[1],\"kind\":\"AllowList\",\"metadata\":{\"name\":\"a\"}}", "",
         "{items: [1], kind: AllowList, metadata: {name: a}}"},
        {"{\"spec\":{\"items\":[" A "]}}", "", "spec: {items: [" A "]}"},
        {A, "E 3: .*not an object", "kind: List\nitems:\n- text\n- " A},
        {"", "E 2: `items` must be a list", "kind: List\nitems:\n  kind: A\n"},
        {A, "E 1: .*cut short", "apiVersion: v1\nitems:\n- " A},
        {A, "W 3: .*one page", "kind: List\nitems: [" A "]\nmetadata: {continue: abc}"},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(encodings)
{
    static const Case cases[] = {
        {A B, "", "\xEF\xBB\xBF" A B},
        {A B, "", "\xEF\xBB\xBF" YAML_A "---\n\xEF\xBB\xBF" YAML_B},
        {"{\"a\":\"\u00E9\U0001F600\"}", "",
         SIZED("\xFF\xFE"
               "a\0:\0 \0\xE9\0\x3D\xD8\0\xDE")},
        {"{\"a\":\"\u00E9\U0001F600\"}", "", SIZED("\xFE\xFF\0a\0:\0 \0\xE9\xD8\x3D\xDE\0")},
        {"{\"a\":\"\uFFFDx\uFFFD\"}", "W 1: .*UTF-16",
         SIZED("\xFF\xFE"
               "a\0:\0 \0\x3D\xD8x\0y")},
        {"{\"a\":\"\uFFFDx\uFFFD\uFFFD\uFFFD\uFFFD\"}", "W 2: .*UTF-8", "#\na: \xE2\x82x\xED\xA0\x80\xF0\x9F"},
        {"", "E 0: .*UTF-16 with no byte order mark", SIZED("a\0:\0 \0b\0")},
        {"", "E 0: .*UTF-32", SIZED("\xFF\xFE\0\0a\0\0\0")},
        {"", "E 0: .*gzip", SIZED("\x1F\x8B\x08\0\0\0")},
        {"", "E 0: .*binary", SIZED("\177ELF\2\1\1\0\0\0")},
        {A, "E 5: .*U\\+001B", YAML_A "---\na: 1\nb: \033[1m\nc: 1\n"},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(what_kubectl_loses)
{
    static const Case cases[] = {
        {"{\"a\":{\"c\":2},\"m\":0}", "W 3: duplicate key \"a\": .* line 1", "a: {b: 1}\nm: 0\na: {c: 2}\n"},
        {"{\"a\":2}", "W 2: duplicate key \"a\": .* line 1", "{\"a\": 1,\n\"a\": 2}"},
        {"{\"true\":2}", "W 2: duplicate key \"true\"", "yes: 1\non: 2\n"},
        {"{\"\\u001b\":2}", "W 1: duplicate key \"\\\\u001b\"", "{\"\\e\": 1, \"\\e\": 2}"},
        {B, "W 3: duplicate key \"kind\"", YAML_A "kind: B\n"},
        {A, "W 3: missing `---`.* line 1", YAML_A YAML_B YAML_A},
        {A B, "W 4: missing `---`.*every List",
         "apiVersion: v1\nitems: [" A "]\nkind: List\napiVersion: v1\nitems: [" B "]\nkind: List\n"},
        {"{\"a\":2}", "W 1: \"a\" is lost.*line 2", "a: 1\n<<: {a: 2}\n"},
        {"{\"a\":2}", "", "<<: {a: 1}\na: 2\n"},
        {"{\"a\":3}", "W 3: duplicate key \"a\": .* line 2", "<<: {a: 1}\na: 2\na: 3\n"},
        {A B, "W 4: .*ignored.*`\\.\\.\\.`", YAML_A "...\nlost: [\n---\n" YAML_B},
        {A, "W 3: .*ignored.*line ends", "apiVersion: v1\rkind: A\r---\rkind: B\r"},
        {A, "W 3: .*ignored.*missing `---`", "---\n" A "\n" B},
        {"{\"a\":1}", "W 2: .*ignored.*indentation", " a: 1\nb: 2\n"},
        {"{\"a\":null,\"\u00A0b\":1}", "W 2: .*non-breaking space", "a:\n\u00A0b: 1\n"},
    };
    check(cases, G_N_ELEMENTS(cases));
}

TEST(likely_causes)
{
    static const Case cases[] = {
        {"", "E 2: .*tab", "a:\n\tb: 1\n"},
        {"", "E 2: .*helm template", "a: 1\nb: {{ .Values.b }}\n"},
        {"", "E 2: .*helm template", "a: 1\n{{- if .Values.b }}\nb: 1\n"},
        {"", "E 1: .*helm template", "{{- if .Values.b }}\nb: 1\n"},
        {"", "E 3: .*helm template", "a:\n  b: 1\n  {{- include \"c\" . | nindent 2 }}\n"},
        {"", "E 2: .*non-breaking space", "a: 1\nb:\u00A02\nc: 3\n"},
        {"", "E 2: .*colon", "a: 1\nb:2\nc: 3\n"},
        {"", "E 2: .*never closed.*cut short", "a: 1\nb: \"text\nmore"},
        {"", "E 3: .*indentation", "a:\n    b: 1\n  c: 2\n"},
        {"", "E 1: .*quote a value that starts with \\*", "a: *.example.com\n"},
        {"", "E 1: .*is a list", "- " A "\n"},
        {"", "E 1: .*is a list", "[" A "]"},
        {"", "E 1: .*plain text", "hello\n"},
        {"", "E 1: .*-o yaml", "NAME   READY   STATUS\nweb    1/1     Running\n"},
        {"", "E 3: .*kubectl describe", "Name:     web\nLabels:   a=b\nImage:    a: b\n"},
        {"", "E 1: .*Markdown", "```yaml\n" YAML_A "```\n"},
        {"", "E 2: .*merge conflict", "a: 1\n<<<<<<< HEAD\nb: 1\n"},
        {"", "E 1: .*web page", "<!DOCTYPE html>\n<html></html>\n"},
    };
    check(cases, G_N_ELEMENTS(cases));
}

static bool write_lines(void *out, Value *value, G_GNUC_UNUSED Arena *arena)
{
    g_string_append_printf(out, "%u ", value->line);
    VALUE_EACH (child, value)
        write_lines(out, child, arena);
    return true;
}

TEST(every_value_has_its_line)
{
    static const struct {
        const char *text, *lines;
    } cases[] = {
        {"a: 1\n---\n# b\nb:\n- x\n\n- k:\n    v\n", "1 1 4 4 5 7 7 "},
        {"\n{\n    \"a\":\n        1,\n    \"b\": [\n        2\n    ]\n}\n{\"c\": 3}", "2 3 5 6 9 9 "},
        {"{\"a\": 1}\n---\r\nb: 2\r\nc: 3\r\n", "1 1 3 3 4 "},
        {"a: &a\n  k: 1\nb: *a\n", "1 1 2 3 2 "},
        {"items:\n- a: 1\n  b: 2\nkind: AList\napiVersion: v1\n", "2 2 3 2 2 "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Faults) faults = {0};
        g_autoptr(GString) lines = g_string_new("");
        Text text = {cases[i].text, strlen(cases[i].text), SIZE_MAX};
        assert_true(reader_read((ByteSource){read_text, &text}, write_lines, lines, &faults));
        assert_string_equal(lines->str, cases[i].lines);
    }
}

static bool take_one(void *count, G_GNUC_UNUSED Value *object, G_GNUC_UNUSED Arena *arena)
{
    ++*(int *)count;
    return false;
}

TEST(the_sink_can_stop_the_reading)
{
    static const char *const texts[] = {A B, YAML_A "---\n" YAML_B, "{\"items\":[" A "," B "]}",
                                        "items: [" A "," B "]"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_auto(Faults) faults = {0};
        Text text = {texts[i], strlen(texts[i]), SIZE_MAX};
        int count = 0;
        assert_false(reader_read((ByteSource){read_text, &text}, take_one, &count, &faults));
        assert_int_equal(count, 1);
        assert_int_equal(faults.errors.n, 0);
    }
}

TEST(a_failed_read_gives_no_half_object)
{
    g_auto(Faults) faults = {0};
    g_autofree char *yaml = g_strdup_printf(YAML_A "a: %0100d\n", 0);
    Text text = {yaml, strlen(yaml), SIZE_MAX, .breaks_at_end = true};
    int count = 0;
    assert_false(reader_read((ByteSource){read_text, &text}, take_one, &count, &faults));
    assert_int_equal(count, 0);
    assert_int_equal(faults.errors.n, 1);
    assert_string_equal(faults.errors.items[0].message, "the disk broke");
}

/* Every kind of token lands on the edge of a read, well past the start that the reader takes in one piece. */
TEST(a_long_input_can_be_cut_anywhere)
{
    static const struct {
        const char *text, *object;
    } parts[] = {
        {"{\"k\\u00e9\": [\"\U0001F600\\n\", 12.5, true],\n     \"b\": null}",
         "{\"k\u00E9\":[\"\U0001F600\\n\",12.5,true],\"b\":null}"},
        {"a: \"it\\'s \U0001F600\"\r\nb: --- x\r\n--- # c\r\n", "{\"a\":\"it's \U0001F600\",\"b\":\"--- x\"}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(GString) text = g_string_new("");
        g_autoptr(GString) objects = g_string_new("");
        for (int copy = 0; copy < 300; copy++) {
            g_string_append(text, parts[i].text);
            g_string_append(objects, parts[i].object);
        }
        check(&(Case){objects->str, "", text->str}, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documents),
        cmocka_unit_test(json_or_yaml),
        cmocka_unit_test(lists),
        cmocka_unit_test(encodings),
        cmocka_unit_test(what_kubectl_loses),
        cmocka_unit_test(likely_causes),
        cmocka_unit_test(every_value_has_its_line),
        cmocka_unit_test(the_sink_can_stop_the_reading),
        cmocka_unit_test(a_failed_read_gives_no_half_object),
        cmocka_unit_test(a_long_input_can_be_cut_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
