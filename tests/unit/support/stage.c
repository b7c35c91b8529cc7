#include "support/stage.h"

#include "doc/writer.h"

#define PATIENCE (120 * INSTANT_SECOND)

enum { TURNS_TO_SETTLE = 20 };

typedef enum { ROLE_LIST, ROLE_WATCH, ROLE_EVENT, ROLE_WRITE } Role;

typedef struct {
    Asked asked;
    Role role;
    Receiver receiver;
    bool is_begun, is_over, is_expected;
} Exchanged;

struct Stage {
    Transport transport;
    Loop *loop;
    Metrics *metrics;
    Client *client;
    Recorder *recorder;
    SchedulerConfig *config;
    Scheduler *scheduler;
    bool is_synced;
    SPAN(Exchanged *) exchanges;
    int64_t version;
    Arena arena;
};

static Transfer *send_request(Transport *transport, const HttpRequest *request, G_GNUC_UNUSED Duration timeout,
                              Receiver receiver)
{
    Stage *stage = (Stage *)transport;
    Arena *arena = &stage->arena;
    const char *path = arena_strndup(arena, request->target, strcspn(request->target, "?"));
    const char *in_namespace = strstr(path, "/namespaces/");
    bool is_get = g_str_equal(request->method, "GET");
    if (in_namespace)
        path = strchr(in_namespace + strlen("/namespaces/"), '/') + 1;
    else
        path = is_get ? strrchr(path, '/') + 1 : path + strlen("/api/v1/");
    Exchanged *exchanged = arena_new(arena, Exchanged, 1);
    *exchanged = (Exchanged){{arena_printf(arena, "%s %s", request->method, path)}, .receiver = receiver};
    if (is_get) {
        exchanged->role = strstr(request->target, "watch=") ? ROLE_WATCH : ROLE_LIST;
    } else {
        exchanged->role = g_str_has_prefix(path, "events") ? ROLE_EVENT : ROLE_WRITE;
        exchanged->asked.body = test_value(arena, "%.*s", (int)request->body.size, (const char *)request->body.data);
    }
    span_append(arena, stage->exchanges, exchanged);
    return (Transfer *)exchanged;
}

static void cancel(G_GNUC_UNUSED Transport *transport, Transfer *transfer)
{
    ((Exchanged *)transfer)->is_over = true;
}

static void do_nothing(G_GNUC_UNUSED Transport *transport)
{
}

static void write_text(Exchanged *exchanged, int status, const char *text)
{
    Header type = {"Content-Type", "application/json"};
    if (!exchanged->is_begun)
        exchanged->receiver.on_head(exchanged->receiver.context, status, (Headers){&type, 1});
    exchanged->is_begun = true;
    exchanged->receiver.on_data(exchanged->receiver.context, (Bytes){(const void *)text, strlen(text)});
}

static void reply(Exchanged *exchanged, int status, const char *text)
{
    assert_false(exchanged->is_over);
    if (status)
        write_text(exchanged, status, text);
    exchanged->is_over = true;
    exchanged->receiver.on_end(exchanged->receiver.context, status ? NULL : "the connection broke");
}

static void list_nothing(Stage *stage, Exchanged *exchanged)
{
    Kind kind = 0;
    while (!g_str_equal(kind_resource(kind)->plural, exchanged->asked.line + strlen("GET ")))
        kind++;
    reply(exchanged, 200,
          arena_printf(&stage->arena, "{\"kind\": \"%sList\", \"metadata\": {\"resourceVersion\": \"1\"}}",
                       kind_name(kind)));
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void turn(Stage *stage, Duration pause)
{
    bool is_done = false;
    g_autoptr(Timer) timer = timer_new(stage->loop, set_flag, &is_done);
    timer_start(timer, pause);
    loop_run(stage->loop, &is_done);
    for (size_t i = 0; i < stage->exchanges.n; i++) {
        Exchanged *exchanged = stage->exchanges.items[i];
        if (!exchanged->is_over && exchanged->role == ROLE_LIST)
            list_nothing(stage, exchanged);
        else if (!exchanged->is_over && exchanged->role == ROLE_EVENT)
            reply(exchanged, 201, "{}");
    }
}

static void settle(Stage *stage)
{
    for (int i = 0; i < TURNS_TO_SETTLE; i++)
        turn(stage, 0);
}

static void wait_a_little(Stage *stage, Duration began, const char *what)
{
    if (loop_uptime() - began > PATIENCE)
        fail_msg("gave up waiting for %s", what);
    turn(stage, INSTANT_SECOND / 500);
}

static Exchanged *await(Stage *stage, Role role, const char *line)
{
    for (Duration began = loop_uptime();; wait_a_little(stage, began, line)) {
        SPAN_EACH (item, stage->exchanges) {
            Exchanged *exchanged = *item;
            if (exchanged->role == role && !exchanged->is_over && !exchanged->is_expected &&
                g_str_equal(exchanged->asked.line, line))
                return exchanged;
        }
    }
}

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

Stage *stage_new(void)
{
    Stage *stage = g_new(Stage, 1);
    *stage = (Stage){{send_request, cancel, do_nothing, NULL, do_nothing}, loop_new(), metrics_new(), .version = 1};
    stage->client = client_new_over(stage->loop, &stage->transport, &(ClientOptions){"test", .wants_json = true});
    stage->recorder = recorder_new(stage->client);
    stage->config = scheduler_config_new(NULL, NULL);
    stage->config->first_backoff = stage->config->longest_backoff = INSTANT_SECOND / 100;
    SchedulerOptions options = {stage->config, stage->recorder, stage->metrics, .on_synced = raise_flag,
                                &stage->is_synced};
    stage->scheduler = scheduler_new(stage->client, &options);
    for (Duration began = loop_uptime(); !stage->is_synced;)
        wait_a_little(stage, began, "the lists");
    return stage;
}

void stage_free(Stage *stage)
{
    scheduler_free(stage->scheduler);
    scheduler_config_free(stage->config);
    recorder_free(stage->recorder);
    client_free(stage->client);
    metrics_free(stage->metrics);
    loop_free(stage->loop);
    arena_clear(&stage->arena);
    g_free(stage);
}

Scheduler *stage_scheduler(const Stage *stage)
{
    return stage->scheduler;
}

SchedulerConfig *stage_config(const Stage *stage)
{
    return stage->config;
}

int64_t stage_version(const Stage *stage)
{
    return stage->version;
}

static void tell(Stage *stage, const char *type, Value *object)
{
    Arena *arena = &stage->arena;
    Kind kind = kind_named(value_text_at(object, "kind"));
    Value *metadata = value_get(object, "metadata");
    value_set_text(arena, object, "apiVersion", kind_api_version(kind));
    value_set_text(arena, metadata, "resourceVersion", arena_printf(arena, "%d", (int)++stage->version));
    if (!value_get(metadata, "uid"))
        value_set_text(arena, metadata, "uid", arena_printf(arena, "uid-%s", value_text_at(metadata, "name")));
    if (!value_get(metadata, "namespace") && (kind == KIND_POD || kind == KIND_CLAIM))
        value_set_text(arena, metadata, "namespace", "default");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "{\"type\": \"%s\", \"object\": ", type);
    writer_json(line, object, JSON_COMPACT);
    Exchanged *watch = await(stage, ROLE_WATCH, arena_printf(arena, "GET %s", kind_resource(kind)->plural));
    write_text(watch, 200, g_string_append(line, "}\n")->str);
}

void stage_put(Stage *stage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&stage->arena, format, arguments);
    va_end(arguments);
    tell(stage, "MODIFIED", test_value(&stage->arena, "%s", text));
}

void stage_remove(Stage *stage, const char *kind, const char *name)
{
    tell(stage, "DELETED", test_value(&stage->arena, "{kind: %s, metadata: {name: %s}}", kind, name));
}

const Asked *stage_expect(Stage *stage, const char *line)
{
    Exchanged *exchanged = await(stage, ROLE_WRITE, line);
    exchanged->is_expected = true;
    return &exchanged->asked;
}

void stage_answer(Stage *stage, const Asked *asked, int status)
{
    reply(
        (Exchanged *)asked, status,
        arena_printf(&stage->arena, "{\"kind\": \"Status\", \"code\": %d, \"message\": \"said %d\"}", status, status));
}

void stage_answer_with(const Asked *asked, int status, const char *json)
{
    reply((Exchanged *)asked, status, json);
}

size_t stage_count(Stage *stage, const char *text)
{
    settle(stage);
    size_t count = 0;
    SPAN_EACH (item, stage->exchanges)
        count += (*item)->role == ROLE_WRITE && !(*item)->is_over && strstr((*item)->asked.line, text);
    return count;
}

static bool is_event(const Exchanged *exchanged, const char *reason)
{
    return exchanged->role == ROLE_EVENT && value_text_is(value_get(exchanged->asked.body, "reason"), reason);
}

const char *stage_expect_event(Stage *stage, const char *pod, const char *reason)
{
    settle(stage);
    for (Duration began = loop_uptime();; wait_a_little(stage, began, reason)) {
        for (size_t i = stage->exchanges.n; i-- > 0;) {
            const Exchanged *exchanged = stage->exchanges.items[i];
            if (is_event(exchanged, reason) && value_text_is(value_at(exchanged->asked.body, "regarding.name"), pod))
                return value_text_at(exchanged->asked.body, "note");
        }
    }
}

size_t stage_count_events(Stage *stage, const char *reason)
{
    settle(stage);
    size_t count = 0;
    SPAN_EACH (item, stage->exchanges)
        count += is_event(*item, reason);
    return count;
}

void stage_expect_metric(Stage *stage, const char *line)
{
    const char *whole = arena_printf(&stage->arena, "\n%s\n", line);
    settle(stage);
    for (Duration began = loop_uptime();; wait_a_little(stage, began, line)) {
        g_autoptr(GString) text = g_string_new(NULL);
        metrics_print(stage->metrics, text);
        if (strstr(text->str, whole))
            return;
    }
}
