#include "server/call.h"

#include "doc/writer.h"
#include "net/log.h"
#include "server/status.h"

enum { MOST_WARNINGS = 32, LONGEST_WARNING = 256, LARGEST_KEPT_BUFFER = 256 << 10 };

static const Metric request_total = {
    "apiserver_request_total", "Requests answered.", METRIC_COUNTER, {"verb", "group", "resource", "code"}};
static const Metric request_duration = {"apiserver_request_duration_seconds",
                                        "Time to answer, or to start a watch.",
                                        METRIC_HISTOGRAM,
                                        {"verb"},
                                        {0.0001, 4, 10}};

Call *call_new(Server *server, const Resource *resource, const char *namespace, const char *name)
{
    Call *call = g_new(Call, 1);
    *call = (Call){.server = server, .scratch = &server->scratch, .began = loop_uptime(), .link = {call}};
    if (!resource)
        return call;
    call->route =
        (Route){"", "", resource, NULL, arena_strdup(&call->arena, namespace), arena_strdup(&call->arena, name)};
    call->collection = server_collection(server, resource);
    call->form.resource = resource;
    return call;
}

static void count(const Call *call)
{
    Metrics *metrics = call->server->options.metrics;
    const Route *route = &call->route;
    if (!metrics || !route->resource)
        return;
    char verb[sizeof "deletecollection"] = "";
    for (size_t i = 0; route->verb[i]; i++)
        verb[i] = g_ascii_toupper(route->verb[i]);
    series_add(metrics_series(metrics, &request_total, verb, route->resource->group, route->resource->plural,
                              LOG_NUMBER(call->status)),
               1);
    series_observe(metrics_series(metrics, &request_duration, verb),
                   (double)(loop_uptime() - call->began) / INSTANT_SECOND);
}

static void reply(Call *call)
{
    GString *out = call->server->out;
    if (call->answer)
        writer_json(g_string_truncate(out, 0), call->answer, JSON_COMPACT);
    const char *content_type = call->content_type ? call->content_type : form_lay_out(out, &call->form);
    SPAN_EACH (warning, call->warnings)
        exchange_add_header(call->exchange, "Warning", *warning);
    log_debug("answered a request", "method", call->exchange->request.method, "target", call->exchange->request.target,
              "user", call->user.name, "code", LOG_NUMBER(call->status));
    exchange_reply(call->exchange, call->status, content_type, bytes_of_string(out));
}

static void finish(Call *call)
{
    if (call->exchange)
        reply(call);
    if (call->on_done)
        call->on_done(call->context, call, call->status >= 400 ? value_text_at(call->answer, "message") : NULL);
    else
        count(call);
    record_unref(call->record);
    arena_clear(&call->arena);
    g_free(call);
}

/* One large list must not set the size of an idle server. */
static void tidy(Server *server)
{
    arena_reset(&server->scratch);
    if (server->scratch.room > LARGEST_KEPT_BUFFER)
        arena_clear(&server->scratch);
    if (server->out->allocated_len > LARGEST_KEPT_BUFFER) {
        g_string_free(server->out, true);
        server->out = g_string_new(NULL);
    }
}

void call_run(Call *call, Step *step)
{
    Server *server = call->server;
    call->step = step;
    call->is_suspended = false;
    step(call);
    if (!call->is_suspended)
        finish(call);
    tidy(server);
}

void call_schedule(Call *call, Step *step)
{
    call->step = step;
    call->is_suspended = true;
    g_queue_push_tail_link(&call->server->runnable, &call->link);
    timer_soon(call->server->turn);
}

static void refuse_while_stopping(Call *call)
{
    call_refuse(call, REASON_UNAVAILABLE, "the server is shutting down");
}

void calls_run_due(Server *server, bool is_stopping)
{
    for (guint due = server->runnable.length; due > 0; due--) {
        Call *call = g_queue_pop_head_link(&server->runnable)->data;
        call_run(call, is_stopping ? refuse_while_stopping : call->step);
    }
}

GString *call_answer(Call *call, int status)
{
    call_answer_value(call, status, NULL);
    return g_string_truncate(call->server->out, 0);
}

void call_answer_value(Call *call, int status, Value *answer)
{
    call->status = status;
    call->answer = answer;
}

void call_answer_record(Call *call, int status)
{
    GString *out = call_answer(call, status);
    if (call->exchange)
        form_append(out, &call->form, call->record, call->revision, true);
}

void call_warn(Call *call, const char *format, ...)
{
    if (call->warnings.n == MOST_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shortened = g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_WARNING));
    g_autoptr(GString) header = g_string_new("299 - \"");
    for (const char *c = shortened; *c; c++)
        g_string_append_c(g_string_append(header, *c == '"' || *c == '\\' ? "\\" : ""), *c);
    g_string_append_c(header, '"');
    SPAN_EACH (warning, call->warnings) {
        if (g_str_equal(*warning, header->str))
            return;
    }
    span_append(&call->arena, call->warnings, arena_strdup(&call->arena, header->str));
}

void call_warn_of(Call *call, const char *text)
{
    if (text)
        call_warn(call, "%s", text);
}

const char *call_parameter(const Call *call, const char *name)
{
    const char *text = target_parameter(&call->target, name);
    return text && *text ? text : NULL;
}

const char *call_header(const Call *call, const char *name)
{
    return call->exchange ? headers_get(call->exchange->request.headers, name) : NULL;
}

const char *call_path(const Call *call)
{
    return record_path(call->scratch, call->route.namespace, call->route.name);
}

Request call_request(const Call *call, Faults *faults, Faults *refusals)
{
    Server *server = call->server;
    return (Request){server->catalog, loop_now(), &server->rng, call->scratch, faults, .refusals = refusals};
}
