#include "support/test.h"

#include "base/rng.h"
#include "doc/protobuf.h"
#include "doc/writer.h"
#include "support/expect.h"

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

typedef struct {
    Bytes body;
    Value *json;
} Sample;
typedef SPAN(Sample) Samples;

static Samples read_samples(Arena *arena)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("tests/data/protobuf.jsonl", &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    Samples samples = {0};
    for (char **line = lines; *line; line++) {
        const Value *pair = test_value(arena, "%s", *line);
        size_t size;
        g_autofree guchar *body = g_base64_decode(value_text_at(pair, "protobuf"), &size);
        span_append(arena, samples, (Sample){{arena_copy(arena, body, size), size}, value_get(pair, "json")});
    }
    assert_true(samples.n > 50);
    return samples;
}

static void drop_nulls(Value *value)
{
    VALUE_EACH (child, value) {
        if (child->type == VALUE_NULL)
            value_unlink(value, child);
        drop_nulls(child);
    }
}

static void expect_same(const Value *found, const Value *wanted)
{
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, wanted, JSON_COMPACT);
    expect_tree(found, text->str);
}

TEST(reads_what_the_server_prints_as_json)
{
    g_auto(Arena) arena = {0};
    Samples samples = read_samples(&arena);
    SPAN_EACH (sample, samples) {
        drop_nulls(sample->json);
        expect_same(protobuf_read(&arena, sample->body, PROTOBUF_WHOLE, NULL), sample->json);
        value_remove(value_get(sample->json, "metadata"), "managedFields");
        expect_same(protobuf_read(&arena, sample->body, PROTOBUF_SKIP_MANAGED_FIELDS, NULL), sample->json);
    }
}

TEST(gives_a_tree_or_a_cause_for_any_damage)
{
    g_auto(Arena) arena = {0};
    Samples samples = read_samples(&arena);
    Rng rng = {1};
    size_t refused = 0;
    SPAN_EACH (sample, samples) {
        for (int round = 0; round < 200; round++) {
            g_auto(Arena) scratch = {0};
            size_t size = round % 4 ? sample->body.size : 1 + rng_below(&rng, sample->body.size);
            g_autofree char *body = g_memdup2(sample->body.data, size);
            body[rng_below(&rng, size)] = (char)rng_next(&rng);
            g_autoptr(GError) error = NULL;
            const Value *object = protobuf_read(&scratch, (Bytes){body, size}, PROTOBUF_WHOLE, &error);
            assert_true(!object == (error != NULL));
            refused += !object;
        }
    }
    assert_true(refused > 0);
}

TEST(reads_what_other_encoders_write)
{
    const struct {
        const char *message;
        Bytes bytes;
        const char *tree;
    } cases[] = {
        {"core.v1.PodSecurityContext", BYTES("\x22\x03\x01\x96\x01"), "{supplementalGroups: [1, 150]}"},
        {"core.v1.PodSecurityContext", BYTES("\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), "{runAsUser: -1}"},
        {"core.v1.PodSecurityContext", BYTES("\x10\x00"), "{runAsUser: 0}"},
        {"core.v1.LocalObjectReference", BYTES("\x0a\x01x\xa8\x06\x01\x0a\x01z"), "{name: z}"},
        {"core.v1.LocalObjectReference", BYTES("\x0a\x02x\xff"), "{name: \"x\\uFFFD\"}"},
        {"meta.v1.LabelSelector", BYTES("\x0a\x03\x0a\x01z\x0a\x03\x0a\x01x\x0a\x06\x0a\x01z\x12\x01w"),
         "{matchLabels: {x: '', z: w}}"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_tree(protobuf_decode(&arena, schema_message(cases[i].message), cases[i].bytes, PROTOBUF_WHOLE, NULL),
                    cases[i].tree);
}

TEST(names_the_cause_of_a_refusal)
{
    const struct {
        Bytes body;
        const char *cause;
    } cases[] = {
        {BYTES("{}"), "does not start as"},
        {BYTES("k8s\0\x0a\x09\x0a\x02v1\x12\x03Pot"), "no kind \"Pot\""},
        {BYTES("k8s\0\x0a\x09\x0a\x02v1\x12\x03Pod\x12\x05\x0a"), "cut short"},
        {BYTES("k8s\0\x0a\x09\x0a\x02v1\x12\x03Pod\x12\x04\x0a\x02\x08\x01"), "name: it has the wrong type"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(protobuf_read(&arena, cases[i].body, PROTOBUF_WHOLE, &error));
        assert_non_null(strstr(error->message, cases[i].cause));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_the_server_prints_as_json),
        cmocka_unit_test(gives_a_tree_or_a_cause_for_any_damage),
        cmocka_unit_test(reads_what_other_encoders_write),
        cmocka_unit_test(names_the_cause_of_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
