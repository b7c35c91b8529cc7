/* From a request to the first step of its verb: who asks, whether they may, and in what form they want the answer. */
#include "api/validation/syntax.h"
#include "server/access.h"
#include "server/authentication.h"
#include "server/enrolment.h"
#include "server/status.h"
#include "server/support.h"
#include "server/tokens.h"
#include "server/verbs.h"
#include "server/watch.h"

enum { LONGEST_MANAGER = 128 };

/* Probes get these also while the store, and with it RBAC, is out of reach. */
static bool is_public(const Route *route)
{
    static const char *const paths[] = {"/healthz", "/livez", "/readyz", "/version", NULL};
    return route_is(route, "get") && g_strv_contains(paths, route->path);
}

static bool authorize(Call *call)
{
    if (!authenticate(call))
        return false;
    if (is_public(&call->route))
        return true;
    if (!call->user.name)
        return call_refuse(call, REASON_UNAUTHORIZED, "Unauthorized");
    const Deed deed = access_deed(call);
    return access_require(call, &deed);
}

static bool check_body_size(Call *call)
{
    return call->exchange->request.body.size <= LARGEST_BODY ||
           call_refuse(call, REASON_TOO_LARGE, "Request entity too large: limit is %d", LARGEST_BODY);
}

static bool check_verb(Call *call)
{
    const Route *route = &call->route;
    const char *complaint = *route->name ? syntax_path_segment(route->name) : NULL;
    if (complaint)
        return call_refuse(call, REASON_BAD_REQUEST, "Name parameter invalid: \"%s\": %s", route->name, complaint);
    const char *gap = support_refusal(route->resource, route->subresource, route->verb);
    if (gap && route->subresource && !collection_get(call->collection, call_path(call)))
        return call_refuse_missing(call, route->resource, route->name);
    if (gap)
        return call_refuse(call, REASON_NOT_IMPLEMENTED, "%s", gap);
    bool is_read = route_is(route, "list") || route_is(route, "watch");
    bool lacks_namespace = route->resource->namespaced && !*route->namespace && !is_read;
    bool has_stray_name = route_is(route, "create") && *route->name && !route->subresource;
    if (lacks_namespace || has_stray_name ||
        !g_strv_contains(route->subresource ? route->subresource->verbs : route->resource->verbs, route->verb))
        return call_refuse_method(call);
    return true;
}

static bool choose_form(Call *call)
{
    const char *include = call_parameter(call, "includeObject");
    call->form.resource = call->route.resource;
    if (!form_negotiate(&call->form, call_header(call, "Accept")))
        return call_refuse(call, REASON_NOT_ACCEPTABLE,
                           "only the following media types are accepted: application/json, application/yaml");
    call->form.is_indented = target_flag(&call->target, "pretty");
    return call->form.view != AS_TABLE || tables_parse_include(include, &call->form.include) ||
           call_refuse(call, REASON_BAD_REQUEST, "includeObject must be Metadata, Object or None, not \"%s\"", include);
}

static bool read_write_options(Call *call)
{
    static const char *const directives[] = {"Ignore", "Strict", "Warn", NULL};
    const Route *route = &call->route;
    const char *options = route_is(route, "create")   ? "CreateOptions"
                          : route_is(route, "update") ? "UpdateOptions"
                          : route_is(route, "patch")  ? "PatchOptions"
                                                      : "DeleteOptions";
    SPAN_EACH (parameter, call->target.parameters) {
        const char *name = parameter->name, *value = parameter->value;
        if (g_str_equal(name, "dryRun") && !g_str_equal(value, "All"))
            return call_refuse_option(call, options, name, FAULT_UNSUPPORTED, "supported values: \"All\"");
        if (g_str_equal(name, "fieldValidation") && *value && !g_strv_contains(directives, value))
            return call_refuse_option(call, options, name, FAULT_UNSUPPORTED,
                                      "supported values: \"\", \"Ignore\", \"Strict\", \"Warn\"");
        if (g_str_equal(name, "fieldManager") && (strlen(value) > LONGEST_MANAGER || !g_utf8_validate(value, -1, NULL)))
            return call_refuse_option(call, options, name, FAULT_INVALID, "must be text of at most 128 bytes");
        call->is_dry_run |= g_str_equal(name, "dryRun");
    }
    return true;
}

static Step *first_step(const Route *route, bool *is_read)
{
    static const struct {
        const char *verb;
        Step *step;
        bool is_read;
    } steps[] = {
        {"get", read_object, true},
        {"list", read_list, true},
        {"watch", watch_begin, true},
        {"update", update_object},
        {"patch", update_object},
        {"delete", delete_object},
        {"deletecollection", delete_collection},
    };
    if ((*is_read = route_leads_to_node(route)))
        return stream_from_node;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        *is_read = steps[i].is_read;
        if (route_is(route, steps[i].verb))
            return steps[i].step;
    }
    const char *kind = route->subresource ? route->subresource->kind : route->resource->kind;
    if (g_str_equal(kind, "Binding"))
        return bind_pod;
    if (g_str_equal(kind, "TokenRequest"))
        return tokens_issue;
    if (g_str_equal(kind, "Eviction"))
        return evict_pod;
    return g_str_has_suffix(kind, "Review") ? answer_review : create_object;
}

static void refuse_unavailable(Call *call)
{
    call_refuse(call, REASON_UNAVAILABLE, "%s", call->failure ? call->failure : "the server is starting");
    call_retry_after(call, 1);
}

static void on_synced(void *context, const char *failure)
{
    Call *call = context;
    call->failure = failure;
    call_run(call, failure ? refuse_unavailable : call->step);
}

static void run_when_current(Call *call, Step *step)
{
    Server *server = call->server;
    call->step = step;
    if (!server->is_current) {
        refuse_unavailable(call);
    } else if (call->has_caught_up) {
        step(call);
    } else {
        call->has_caught_up = call->is_suspended = true;
        server->store->sync(server->store, on_synced, call);
    }
}

static void serve(Call *call)
{
    Server *server = call->server;
    if (!authorize(call) || !check_body_size(call))
        return;
    if (!call->route.resource) {
        answer_path(call);
        return;
    }
    call->collection = server_collection(server, call->route.resource);
    if (!check_verb(call) || !(route_leads_to_node(&call->route) || choose_form(call)))
        return;
    if (call->exchange->peer) /* The controllers of this process know. */
        call_warn_of(call, support_deprecation(call->route.resource));
    bool is_read = false;
    call->step = first_step(&call->route, &is_read);
    if (is_read)
        run_when_current(call, call->step);
    else if (read_write_options(call))
        call->step(call);
}

/* Another server on the same store may have acknowledged a write that this one has yet to hear of, be it of the object
 * or of a role. And before the store has been read, only what is public can be judged. While it is out of reach, paths
 * such as /metrics are most needed, and go by the roles as last heard of. */
static bool must_catch_up(const Call *call)
{
    const Server *server = call->server;
    if (is_public(&call->route) || (!call->exchange->identity.user && !authentication_bearer(call)))
        return false;
    if (call->route.resource)
        return server->store->is_shared || !server->is_current;
    return !authentication_is_master(call) &&
           (!server->is_current || (server->store->is_shared && !server->is_cut_off));
}

static void dispatch(Call *call)
{
    const HttpRequest *request = &call->exchange->request;
    if (!target_parse(&call->arena, request->target, &call->target)) {
        call_refuse(call, REASON_BAD_REQUEST, "the URL is malformed");
        return;
    }
    call->route = route_parse(&call->arena, request->method, &call->target);
    Step *enrol = enrolment_step(&call->route);
    if (enrol || must_catch_up(call))
        run_when_current(call, enrol ? enrol : serve);
    else
        serve(call);
}

static void handle(void *context, Exchange *exchange)
{
    Call *call = call_new(context, NULL, NULL, NULL);
    call->exchange = exchange;
    call_run(call, dispatch);
}

Handler server_handler(Server *server)
{
    return (Handler){handle, server};
}
