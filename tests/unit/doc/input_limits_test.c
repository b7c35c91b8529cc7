#include "support/test.h"

#include "doc/input_limits.h"
#include "doc/reader.h"

#define ITEM "{\"apiVersion\":\"v1\",\"kind\":\"A\"}"

enum { ENDLESS = -1 };

/* A text that is made as it is read. Each `#` in the body becomes the number of the copy. */
typedef struct {
    const char *head, *body;
    int copies;
    const char *tail;

    GString *pending;
    int made;
    size_t bytes_read, n_objects, bytes_read_at_first_object;
} Stream;

static void make_more(Stream *stream)
{
    for (const char *at = stream->body; *at; at++) {
        if (*at == '#')
            g_string_append_printf(stream->pending, "%d", stream->made);
        else
            g_string_append_c(stream->pending, *at);
    }
    if (++stream->made == stream->copies)
        g_string_append(stream->pending, stream->tail);
}

static ssize_t read_stream(void *context, char *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
    Stream *stream = context;
    while (stream->pending->len < size && stream->made != stream->copies)
        make_more(stream);
    size = MIN(size, stream->pending->len);
    memcpy(buffer, stream->pending->str, size);
    g_string_erase(stream->pending, 0, (gssize)size);
    stream->bytes_read += size;
    assert_true(stream->bytes_read < 4 * (size_t)MAX_OBJECT_SIZE);
    return (ssize_t)size;
}

static bool count_object(void *context, G_GNUC_UNUSED Value *object, G_GNUC_UNUSED Arena *arena)
{
    Stream *stream = context;
    if (stream->n_objects++ == 0)
        stream->bytes_read_at_first_object = stream->bytes_read;
    return true;
}

static bool read_all(Stream *stream, Faults *faults)
{
    g_autoptr(GString) pending = g_string_new(stream->head);
    stream->pending = pending;
    return reader_read((ByteSource){read_stream, stream}, count_object, stream, faults);
}

static void assert_refused(Stream stream, const char *cause)
{
    g_auto(Faults) faults = {0};
    assert_false(read_all(&stream, &faults));
    assert_int_equal(faults.errors.n, 1);
    if (!strstr(faults.errors.items[0].message, cause))
        fail_msg("%s%s... gave: %s", stream.head, stream.body, faults.errors.items[0].message);
}

TEST(nesting)
{
    assert_refused((Stream){"a: ", "[", ENDLESS}, "nested too deeply");
    assert_refused((Stream){"a:\n", "- ", ENDLESS}, "nested too deeply");
    assert_refused((Stream){"", "{\"a\":", ENDLESS}, "nested too deeply");

    g_auto(Arena) arena = {0};
    g_autofree char *open = g_strnfill(MAX_NESTING - 1, '['), *close = g_strnfill(MAX_NESTING - 1, ']');
    assert_non_null(test_value(&arena, "a: &a %s%s\nb: *a", open, close));
    const char *too_deep = arena_printf(&arena, "a: &a %s%s\n", open, close);
    assert_refused((Stream){too_deep, "b: [*a]", 1, ""}, "nested too deeply");
}

TEST(size_of_an_object)
{
    assert_refused((Stream){"a: ", "xxxxxxxxxxxxxxxx", ENDLESS}, "too large");
    assert_refused((Stream){"{\"a\": \"", "xxxxxxxxxxxxxxxx", ENDLESS}, "too large");
    assert_refused((Stream){"{", "\"key#\":1,", ENDLESS}, "too large");
    assert_refused((Stream){"{\"items\": [", "1,", ENDLESS}, "too large");
    assert_refused((Stream){"[", ITEM ",", ENDLESS}, "is a list");
}

TEST(the_largest_real_objects_pass)
{
    Stream streams[] = {
        {"a: ", "xxxxxxxxxxxxxxxx", 3 * MEBIBYTE / 16, ""},
        {"{", "\"f:#\":{},", 3 * MEBIBYTE / 12, "\"last\":1}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_auto(Faults) faults = {0};
        assert_true(read_all(&streams[i], &faults));
        assert_int_equal(streams[i].n_objects, 1);
        assert_int_equal(faults.warnings.n, 0);
    }
}

TEST(aliases)
{
    assert_refused((Stream){"a: &a [x]\n", "b#: &b [*a, *a, *a]\na#: &a [*b, *b, *b]\n", ENDLESS}, "aliases expand");

    g_autofree char *text = g_strnfill(MEBIBYTE, 'x');
    g_autofree char *list = g_strdup_printf("kind: List\nitems:\n- &a {apiVersion: v1, kind: A, text: %s}\n", text);
    assert_refused((Stream){list, "- *a\n", ENDLESS}, "aliases expand");
}

TEST(directives)
{
    assert_refused((Stream){"", "%TAG !t#! x\n", 100000, ""}, "directive");
}

TEST(a_large_map_finds_its_duplicates)
{
    g_auto(Faults) faults = {0};
    assert_true(read_all(&(Stream){"", "key#: 1\n", 1000, "key3: 2\nkey998: 2\n"}, &faults));
    assert_int_equal(faults.warnings.n, 2);
    assert_string_equal(faults.warnings.items[0].message, "duplicate key \"key3\": the value at line 4 is lost");
    assert_string_equal(faults.warnings.items[1].message, "duplicate key \"key998\": the value at line 999 is lost");
}

TEST(a_flood_of_duplicates_is_summed_up)
{
    g_auto(Faults) faults = {0};
    assert_true(read_all(&(Stream){"", "key: #\n", 1001, ""}, &faults));
    assert_int_equal(faults.warnings.n, 21);
    assert_string_equal(faults.warnings.items[20].message, "this object has 980 more duplicate keys");
}

TEST(a_list_is_streamed_whatever_its_size)
{
    enum { N_ITEMS = MAX_OBJECT_SIZE / (3 * VALUE_WEIGHT) };
    Stream streams[] = {
        {"{\"items\":[", ITEM ",", N_ITEMS - 1, ITEM "],\"kind\":\"List\"}"},
        {"items:\n", "- {apiVersion: v1, kind: A}\n", N_ITEMS, "kind: List\n"},
        {"{\"kind\":\"AList\",\"apiVersion\":\"v1\",\"items\":[", "{\"a\":#},", N_ITEMS - 1, "{}]}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_auto(Faults) faults = {0};
        assert_true(read_all(&streams[i], &faults));
        assert_int_equal(streams[i].n_objects, N_ITEMS);
        assert_true(streams[i].bytes_read_at_first_object < MEBIBYTE);
    }
}

TEST(far_into_json_an_error_is_final)
{
    assert_refused((Stream){"{\"items\":[", ITEM ",", 2 * MAX_REWIND / sizeof ITEM, "]}"}, "invalid JSON");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nesting),
        cmocka_unit_test(size_of_an_object),
        cmocka_unit_test(the_largest_real_objects_pass),
        cmocka_unit_test(aliases),
        cmocka_unit_test(directives),
        cmocka_unit_test(a_large_map_finds_its_duplicates),
        cmocka_unit_test(a_flood_of_duplicates_is_summed_up),
        cmocka_unit_test(a_list_is_streamed_whatever_its_size),
        cmocka_unit_test(far_into_json_an_error_is_final),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
