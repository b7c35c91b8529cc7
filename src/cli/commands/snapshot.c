/* berth snapshot */
#include <stdlib.h>

#include "api/redaction.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/input/live.h"
#include "cli/input/snapshot_header.h"
#include "cli/saving.h"
#include "doc/writer.h"
#include "net/loop.h"
#include "report/faults.h"

/* The text is held until it is whole, so that a failure leaves none of it anywhere. */
typedef struct {
    bool is_yaml;
    Redactor *redactor;
    GString *text;
    size_t n_objects;
} Draft;

static void append_item(GString *text, Value *item, bool is_yaml)
{
    if (is_yaml)
        writer_yaml(text, &(Value){.type = VALUE_LIST, .first = item, .last = item});
    else
        writer_json(text, item, JSON_COMPACT);
}

/* For whoever reads the file before passing it on. */
static Value *with_type_first(Arena *arena, const Resource *resource, const Value *object)
{
    Value *item = value_new(arena, VALUE_MAP);
    value_set_text(arena, item, "apiVersion", resource->api_version);
    value_set_text(arena, item, "kind", resource->kind);
    VALUE_EACH (member, object)
        value_set(item, member->key, value_alias(arena, member));
    return item;
}

static bool take(void *context, Value *object, Arena *arena)
{
    Draft *draft = context;
    const Resource *resource = schema_resource(value_text_at(object, "apiVersion"), value_text_at(object, "kind"));
    if (!resource || kind_named(resource->kind) == KIND_OTHER)
        return true;
    redactor_apply(draft->redactor, arena, resource, object);
    g_string_append(draft->text, draft->is_yaml ? "" : ",\n");
    append_item(draft->text, with_type_first(arena, resource, object), draft->is_yaml);
    draft->n_objects++;
    return true;
}

static void start_over(void *context)
{
    Draft *draft = context;
    g_string_truncate(draft->text, 0);
    draft->n_objects = 0;
}

/* As in kubectl's lists the kind comes last, which shows a reader that nothing was cut off. */
static void enclose(const Draft *draft, Gaps gaps)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) start =
        g_string_new(draft->is_yaml ? "apiVersion: v1\nitems:\n" : "{\"apiVersion\":\"v1\",\"items\":[\n");
    append_item(start, snapshot_header_new(&arena, gaps, loop_now()), draft->is_yaml);
    g_string_prepend(draft->text, start->str);
    g_string_append(draft->text, draft->is_yaml ? "kind: List\n" : "\n],\"kind\":\"List\"}\n");
}

static bool choose_syntax(Draft *draft, const Options *options, const char *path, GError **error)
{
    bool has_yaml_name = path && (g_str_has_suffix(path, ".yaml") || g_str_has_suffix(path, ".yml"));
    const char *format = settings_text(options->settings, "output", has_yaml_name ? "yaml" : "json");
    draft->is_yaml = g_ascii_strcasecmp(format, "yaml") == 0;
    return draft->is_yaml || g_ascii_strcasecmp(format, "json") == 0 ||
           error_set(error, BERTH_ERROR_USAGE, "-o takes json or yaml; to name the file, say: berth snapshot %s",
                     format);
}

static Status run(const Options *options, Console *console)
{
    const char *path = options->arguments.n ? options->arguments.items[0] : "-";
    if (g_str_equal(path, "-"))
        path = NULL;
    g_autoptr(Redactor) redactor = redactor_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Draft draft = {.redactor = redactor, .text = text};
    Gaps gaps;
    if (!choose_syntax(&draft, options, path, &error) || (path && !saving_check(path, &error)) ||
        !live_read(options->live, (LiveSink){take, start_over, &draft}, &console->err, &gaps, &error))
        return console_fail(console, "%s", error->message);
    g_auto(Faults) faults = {0};
    gaps_warn(gaps, &faults);
    faults_print(&console->err, &faults);
    page_flush(&console->err);
    enclose(&draft, gaps);
    if (!path)
        g_string_append_len(console->out.text, text->str, (gssize)text->len);
    else if (!saving_write(path, text, &error))
        return console_fail(console, "%s", error->message);
    else
        page_line(&console->err, 0, TONE_PLAIN, "Saved %s to %s.",
                  text_count(&console->err.arena, draft.n_objects, "object"), path);
    return STATUS_OK;
}

static const Setting settings[] = {
    {"output", "FORMAT", "json or yaml (default: yaml for a FILE that ends in .yaml or .yml, else json).",
     .letter = 'o', .choices = CHOICES("json", "yaml")},
    {0},
};

static const Example examples[] = {
    {"Save the current cluster, and ask about it later", "berth snapshot cluster.json\nberth why -f cluster.json"},
    {"Compress it for a bug report", "berth snapshot --context staging | gzip >cluster.json.gz"},
    {0},
};

const Command snapshot_command = {
    .name = "snapshot",
    .usage = "[FILE] [flags]",
    .summary = "Save what scheduling needs of a cluster, without its secrets",
    .description = "Reads the cluster as --live does, and writes one file that -f takes in its place; with no FILE, "
                   "to standard output. The file is written whole or not at all.\n"
                   "It holds no Secret or ConfigMap, no environment, no command line, no status message, and only "
                   "the annotations that berth reads. Names, labels and images stay.\n"
                   "Exit status: 0 when it is saved; 2 otherwise.",
    .examples = examples,
    .flags = FLAGS_CLUSTER | FLAGS_SNAPSHOT,
    .settings = (const Setting *const[]){settings, NULL},
    .most_arguments = 1,
    .run = run,
};
