#include "support/reading.h"

#include "doc/packed.h"
#include "doc/read_ahead.h"
#include "doc/writer.h"

typedef struct {
    Reading reading;
    Bytes unread;
    GString *transcript;
    Faults faults;
    Likeness likeness;
    size_t n_objects, n_alike;
} Listener;

static ssize_t read_piece(void *context, char *buffer, size_t size, GError **error)
{
    Listener *listener = context;
    ByteSource whole = byte_source_of(&listener->unread);
    size_t piece = listener->reading.piece;
    return whole.read(whole.context, buffer, piece ? MIN(size, piece) : size, error);
}

static bool restart(void *context, G_GNUC_UNUSED GError **error)
{
    Listener *listener = context;
    listener->unread = listener->reading.text;
    return true;
}

static void write_lines(GString *transcript, const Value *value)
{
    for (uint32_t line = value->line; line > 0; line /= 10)
        g_string_append_c(transcript, (char)('0' + line % 10));
    g_string_append_c(transcript, "nbifslm"[value->type]);
    const Value *last = NULL;
    VALUE_EACH (child, value) {
        g_assert(!child->key || value_member(value, child->key) == child);
        write_lines(transcript, last = child);
    }
    g_assert(!last || last == value->last);
}

static void check_likeness(Listener *listener, Value *object, Arena *arena)
{
    SPAN_EACH (item, listener->likeness.blanks) {
        Value *blank = *item;
        g_assert(blank->type == VALUE_INT || strlen(blank->text) == blank->length);
        if (blank->type == VALUE_INT)
            blank->integer = 0;
        else
            blank->length = strlen(blank->text = "");
    }
    Packed rest = packed_with_lines(arena, object);
    void **note = listener->likeness.note;
    if (!*note) {
        Arena *lasting = &listener->faults.arena;
        Packed first = packed_copy(lasting, rest);
        *note = arena_copy(lasting, &first, sizeof first);
    }
    g_assert(packed_equal(rest, *(const Packed *)*note));
    listener->n_alike++;
}

static bool listen_to(void *context, Value *object, Arena *arena)
{
    Listener *listener = context;
    writer_json(listener->transcript, object, JSON_COMPACT);
    write_lines(listener->transcript, object);
    g_string_append_printf(listener->transcript, " after %zu and %zu\n", listener->faults.errors.n,
                           listener->faults.warnings.n);
    if (listener->likeness.note)
        check_likeness(listener, object, arena);
    return ++listener->n_objects != listener->reading.most_objects;
}

static char *transcribe(const Reading *reading, bool reads_ahead, size_t *n_alike)
{
    Listener listener = {*reading, reading->text, g_string_new(NULL)};
    ByteSource source = {read_piece, &listener, reads_ahead ? restart : NULL};
    ReadAheadOptions options = {listen_to, &listener, &listener.likeness, reading->wants_thread};
    bool is_sound = reads_ahead ? read_ahead(source, &options, &listener.faults)
                                : reader_read(source, listen_to, &listener, &listener.faults);
    SPAN_EACH (fault, listener.faults.errors)
        g_string_append_printf(listener.transcript, "E %u: %s\n", fault->line, fault->message);
    SPAN_EACH (fault, listener.faults.warnings)
        g_string_append_printf(listener.transcript, "W %u: %s\n", fault->line, fault->message);
    g_string_append(listener.transcript, is_sound ? "sound" : "unsound");
    faults_clear(&listener.faults);
    *n_alike = listener.n_alike;
    return g_string_free(listener.transcript, false);
}

size_t reading_compare(const Reading *reading)
{
    size_t n_alike, same = 0;
    g_autofree char *plain = transcribe(reading, false, &n_alike), *fast = transcribe(reading, true, &n_alike);
    while (plain[same] && plain[same] == fast[same])
        same++;
    size_t from = same - MIN(same, 200);
    if (plain[same] != fast[same])
        g_error("%.*s\nis read as\n%.400s\nbut ahead as\n%.400s", (int)MIN(reading->text.size, 4000),
                reading->text.data, plain + from, fast + from);
    return n_alike;
}
