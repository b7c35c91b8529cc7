/* Turns schema files (data/api-schema.txt explains their form) into the C tables that doc/schema.h declares.
 *
 * usage: compile_schema OUTPUT.c SCHEMA... */
#include <glib.h>
#include <stdlib.h>

#include "doc/schema.h"

/* A line is the list of its words. These are their places. */
enum { RESOURCE_API_VERSION = 1, RESOURCE_PLURAL, RESOURCE_KIND, RESOURCE_MESSAGE, RESOURCE_SCOPE, RESOURCE_FLAGS };
enum { MESSAGE_NAME = 1, MESSAGE_FLAGS };
enum { FIELD_NUMBER = 1, FIELD_NAME, FIELD_TYPE, FIELD_FLAGS };

typedef struct {
    GStrv head;
    GStrv *fields; /* The lines that follow head. */
    size_t n_fields;
} Block;

typedef struct {
    GPtrArray *lines;
    GArray *messages; /* Of Block, by name. */
    GString *out;
} Compiler;

typedef struct {
    const char *word, *constant;
} Translation;

static const Translation types[] = {
    {"string", "TYPE_STRING"},
    {"bool", "TYPE_BOOL"},
    {"int32", "TYPE_INT32"},
    {"int64", "TYPE_INT64"},
    {"double", "TYPE_DOUBLE"},
    {"bytes", "TYPE_BYTES"},
    {"Quantity", "TYPE_QUANTITY"},
    {"IntOrString", "TYPE_INT_OR_STRING"},
    {"Time", "TYPE_TIME"},
    {"MicroTime", "TYPE_MICRO_TIME"},
    {"StringList", "TYPE_STRING_LIST"},
    {"any", "TYPE_ANY"},
    {"RawExtension", "TYPE_RAW_EXTENSION"},
    {"FieldsV1", "TYPE_FIELDS_V1"},
    {"JSON", "TYPE_JSON"},
    {"JSONSchemaPropsOrArray", "TYPE_SCHEMA_OR_ARRAY"},
    {"JSONSchemaPropsOrBool", "TYPE_SCHEMA_OR_BOOL"},
    {"JSONSchemaPropsOrStringArray", "TYPE_SCHEMA_OR_STRING_ARRAY"},
    {0},
};

static const Translation flags[] = {
    {"inline", "FLAG_INLINE"},
    {"ptr", "FLAG_POINTER"},
    {"omit", "FLAG_OMIT_EMPTY"},
    {"omitzero", "FLAG_OMIT_ZERO"},
    {"nonnull", "FLAG_NON_NULL"},
    {"settype", "FLAG_SET_TYPE"},
    {"req", "FLAG_REQUIRED"},
    {"patch=merge", "FLAG_PATCH_MERGE"},
    {"patch=retainKeys", "FLAG_PATCH_RETAIN_KEYS"},
    {"patch=merge,retainKeys", "FLAG_PATCH_MERGE | FLAG_PATCH_RETAIN_KEYS"},
    {"patch=replace", "FLAG_PATCH_REPLACE"},
    {"list=atomic", "0"},
    {"list=set", "FLAG_LIST_SET"},
    {"list=map", "FLAG_LIST_MAP"},
    {"map=atomic", "FLAG_MAP_ATOMIC"},
    {"map=granular", "FLAG_MAP_GRANULAR"},
    {0},
};

#define emit(compiler, ...) g_string_append_printf((compiler)->out, __VA_ARGS__)

G_NORETURN static void fail(const char *problem, const char *subject)
{
    g_printerr("compile_schema: %s: %s\n", problem, subject);
    exit(EXIT_FAILURE);
}

static const char *translate(const Translation *table, const char *word)
{
    while (table->word && !g_str_equal(table->word, word))
        table++;
    return table->constant;
}

static bool has_word(GStrv words, const char *word)
{
    return g_strv_contains((const char *const *)words, word);
}

/* What follows prefix in the word that starts with it, or NULL. */
static const char *setting(GStrv words, const char *prefix)
{
    for (; *words; words++) {
        if (g_str_has_prefix(*words, prefix))
            return *words + strlen(prefix);
    }
    return NULL;
}

static void read_lines(Compiler *compiler, const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        fail("cannot read", path);
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
    for (GStrv line = lines; *line; line++) {
        if (!**line || **line == '#')
            continue;
        GStrv words = g_strsplit(*line, " ", -1);
        size_t least = strchr("RS", **line) ? RESOURCE_FLAGS : **line == ' ' ? FIELD_FLAGS : MESSAGE_FLAGS;
        if (g_strv_length(words) < least)
            fail("too few words", *line);
        g_ptr_array_add(compiler->lines, words);
    }
}

static int compare_blocks(const void *a, const void *b)
{
    return strcmp(((const Block *)a)->head[MESSAGE_NAME], ((const Block *)b)->head[MESSAGE_NAME]);
}

static void gather_messages(Compiler *compiler)
{
    GStrv *lines = (GStrv *)compiler->lines->pdata;
    for (size_t i = 0; i < compiler->lines->len; i++) {
        if (!g_str_equal(lines[i][0], "M"))
            continue;
        Block block = {lines[i], &lines[i + 1], 0};
        while (i + 1 + block.n_fields < compiler->lines->len && !*block.fields[block.n_fields][0])
            block.n_fields++;
        g_array_append_val(compiler->messages, block);
    }
    g_array_sort(compiler->messages, compare_blocks);
}

static const Block *message_at(const Compiler *compiler, size_t index)
{
    return &g_array_index(compiler->messages, Block, index);
}

static size_t message_index(const Compiler *compiler, const char *name)
{
    const Block wanted = {.head = (char *[]){"M", (char *)name}};
    guint index;
    if (!g_array_binary_search(compiler->messages, &wanted, compare_blocks, &index))
        fail("unknown type", name);
    return index;
}

static void emit_text(Compiler *compiler, const char *member, const char *text)
{
    if (text)
        emit(compiler, ", .%s = \"%s\"", member, text);
}

static void emit_words(Compiler *compiler, const char *member, const char *with_commas)
{
    if (!with_commas)
        return;
    g_autoptr(GString) words = g_string_new(with_commas);
    g_string_replace(words, ",", "\", \"", 0);
    g_string_replace(words, "%20", " ", 0);
    emit(compiler, ", .%s = (const char *const[]){\"%s\", NULL}", member, words->str);
}

static const char *holds_of(GStrv field)
{
    return *field[FIELD_TYPE] == '[' ? "HOLDS_LIST" : *field[FIELD_TYPE] == '{' ? "HOLDS_MAP" : "HOLDS_ONE";
}

static void emit_field(Compiler *compiler, GStrv field)
{
    const char *type = field[FIELD_TYPE] + strspn(field[FIELD_TYPE], "[]{}");
    emit(compiler, "    {.name = \"%s\", .name_length = %zu, .number = %s, .holds = %s", field[FIELD_NAME],
         strlen(field[FIELD_NAME]), field[FIELD_NUMBER], holds_of(field));
    if (translate(types, type))
        emit(compiler, ", .type = %s", translate(types, type));
    else
        emit(compiler, ", .message = &schema_messages[%zu]", message_index(compiler, type));
    emit(compiler, ", .flags = 0");
    for (GStrv word = field + FIELD_FLAGS; *word; word++) {
        if (translate(flags, *word))
            emit(compiler, " | %s", translate(flags, *word));
        else if (!strchr(*word, '='))
            fail("unknown flag", *word);
    }
    emit_text(compiler, "merge_key", setting(field, "mergekey="));
    emit_text(compiler, "default_text", setting(field, "default="));
    emit_words(compiler, "list_keys", setting(field, "keys="));
    emit_words(compiler, "enum_values", setting(field, "enum="));
    emit(compiler, "},\n");
}

static void emit_fields(Compiler *compiler, size_t index)
{
    const Block *message = message_at(compiler, index);
    if (message->n_fields == 0)
        return;
    emit(compiler, "static const SchemaField fields_%zu[] = {\n", index);
    for (size_t i = 0; i < message->n_fields; i++)
        emit_field(compiler, message->fields[i]);
    emit(compiler, "};\n");
}

/* Also adds the line of each to members. */
static void emit_members(Compiler *compiler, size_t index, GPtrArray *members)
{
    const Block *message = message_at(compiler, index);
    for (size_t i = 0; i < message->n_fields; i++) {
        GStrv field = message->fields[i];
        if (has_word(field + FIELD_FLAGS, "inline")) {
            emit_members(compiler, message_index(compiler, field[FIELD_TYPE]), members);
        } else {
            emit(compiler, "&fields_%zu[%zu], ", index, i);
            g_ptr_array_add(members, field);
        }
    }
}

/* `omit` drops only what Go's encoder can tell is empty, and a struct never is. */
static bool is_always_printed(GStrv field)
{
    GStrv words = field + FIELD_FLAGS;
    const char *type = field[FIELD_TYPE];
    bool is_struct = g_ascii_isupper(*type) || (g_ascii_islower(*type) && strchr(type, '.'));
    return !has_word(words, "omit") || (is_struct && !has_word(words, "ptr") && !has_word(words, "omitzero"));
}

static void emit_slots(Compiler *compiler, const GPtrArray *members)
{
    uint8_t slots[4 * MAX_MEMBERS] = {0};
    size_t n_slots = 1;
    while (n_slots < 4 * members->len)
        n_slots *= 2;
    for (size_t i = 0; i < members->len; i++) {
        const char *name = ((GStrv)members->pdata[i])[FIELD_NAME];
        size_t slot = schema_hash(name, strlen(name));
        while (slots[slot % n_slots])
            slot++;
        slots[slot % n_slots] = i + 1;
    }
    emit(compiler, ", .slot_mask = %zu, .slots = (const uint8_t[]){", n_slots - 1);
    for (size_t i = 0; i < n_slots; i++)
        emit(compiler, "%d,", slots[i]);
    emit(compiler, "}");
}

static void emit_message(Compiler *compiler, size_t index)
{
    const Block *message = message_at(compiler, index);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    emit(compiler, "    {.name = \"%s\", .is_atomic = %d", message->head[MESSAGE_NAME],
         has_word(message->head, "map=atomic"));
    const char *gvk = setting(message->head, "gvk=");
    if (gvk)
        emit(compiler, ", .api_version = \"%.*s\"", (int)strcspn(gvk, ":"), gvk);
    if (message->n_fields > 0) {
        emit(compiler, ", .fields = fields_%zu, .members = (const SchemaField *const[]){", index);
        emit_members(compiler, index, members);
        emit(compiler, "}, .n_fields = %zu, .n_members = %u", message->n_fields, members->len);
    }
    if (members->len > MAX_MEMBERS)
        fail("too many fields", message->head[MESSAGE_NAME]);
    emit_slots(compiler, members);
    uint64_t always_printed = 0;
    for (size_t i = 0; i < members->len; i++)
        always_printed |= (uint64_t)is_always_printed(members->pdata[i]) << i;
    emit(compiler, ", .always_printed = %#" G_GINT64_MODIFIER "x},\n", always_printed);
}

static void emit_subresource(Compiler *compiler, GStrv line)
{
    const char *slash = strchr(line[RESOURCE_PLURAL], '/'), *api_version = setting(line, "gv=");
    if (!slash)
        fail("not RESOURCE/SUBRESOURCE", line[RESOURCE_PLURAL]);
    emit(compiler, "{.message = &schema_messages[%zu]", message_index(compiler, line[RESOURCE_MESSAGE]));
    emit_text(compiler, "name", slash + 1);
    emit_text(compiler, "api_version", api_version ? api_version : line[RESOURCE_API_VERSION]);
    emit_text(compiler, "kind", line[RESOURCE_KIND]);
    emit_words(compiler, "verbs", setting(line, "verbs="));
    emit(compiler, "}, ");
}

/* They follow the line of their resource. */
static void emit_subresources(Compiler *compiler, size_t first)
{
    GStrv *lines = (GStrv *)compiler->lines->pdata + first;
    size_t n = 0;
    while (first + n < compiler->lines->len && g_str_equal(lines[n][0], "S"))
        n++;
    if (n == 0)
        return;
    emit(compiler, ", .n_subresources = %zu, .subresources = (const Subresource[]){", n);
    for (size_t i = 0; i < n; i++)
        emit_subresource(compiler, lines[i]);
    emit(compiler, "}");
}

static void emit_resource(Compiler *compiler, size_t index)
{
    GStrv line = compiler->lines->pdata[index];
    const char *api_version = line[RESOURCE_API_VERSION], *slash = strchr(api_version, '/');
    emit(compiler, "    {.api_version = \"%s\", .group = \"%.*s\"", api_version, slash ? (int)(slash - api_version) : 0,
         api_version);
    emit_text(compiler, "kind", line[RESOURCE_KIND]);
    emit_text(compiler, "plural", line[RESOURCE_PLURAL]);
    emit_text(compiler, "singular", setting(line, "singular="));
    emit_words(compiler, "short_names", setting(line, "short="));
    emit_words(compiler, "categories", setting(line, "cat="));
    emit_words(compiler, "verbs", setting(line, "verbs="));
    emit_subresources(compiler, index + 1);
    emit(compiler, ", .namespaced = %d, .is_preferred = %d, .message = &schema_messages[%zu]},\n",
         g_str_equal(line[RESOURCE_SCOPE], "namespaced"), !has_word(line, "notpreferred"),
         message_index(compiler, line[RESOURCE_MESSAGE]));
}

static void emit_tables(Compiler *compiler)
{
    size_t n_messages = compiler->messages->len;
    emit(compiler, "/* Written by compile_schema. */\n#include \"doc/schema.h\"\n\n");
    emit(compiler, "extern const Message schema_messages[%zu];\n", n_messages);
    for (size_t i = 0; i < n_messages; i++)
        emit_fields(compiler, i);
    emit(compiler, "const Message schema_messages[] = {\n");
    for (size_t i = 0; i < n_messages; i++)
        emit_message(compiler, i);
    emit(compiler, "};\nconst size_t schema_n_messages = %zu;\n", n_messages);
    emit(compiler, "const Resource schema_resources[] = {\n");
    for (size_t i = 0; i < compiler->lines->len; i++) {
        GStrv line = compiler->lines->pdata[i];
        if (g_str_equal(line[0], "R"))
            emit_resource(compiler, i);
    }
    emit(compiler, "};\nconst size_t schema_n_resources = sizeof schema_resources / sizeof *schema_resources;\n");
}

int main(int argc, char **argv)
{
    if (argc < 3)
        fail("usage", "compile_schema OUTPUT.c SCHEMA...");
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GArray) messages = g_array_new(false, false, sizeof(Block));
    g_autoptr(GString) out = g_string_new(NULL);
    Compiler compiler = {lines, messages, out};
    for (int i = 2; i < argc; i++)
        read_lines(&compiler, argv[i]);
    gather_messages(&compiler);
    emit_tables(&compiler);
    if (!g_file_set_contents(argv[1], out->str, (gssize)out->len, NULL))
        fail("cannot write", argv[1]);
    return EXIT_SUCCESS;
}
