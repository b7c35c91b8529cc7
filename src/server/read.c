/* Get and list. A list in pages shows one revision throughout, for as long as the history reaches back to that. */
#include "api/selector_syntax.h"
#include "base/base64.h"
#include "doc/reader.h"
#include "doc/writer.h"
#include "registry/subresources.h"
#include "server/status.h"
#include "server/verbs.h"

/* Where a list stands. Its continue token is this, as JSON in base64. */
typedef struct {
    int64_t revision;  /* 0 for the latest. */
    const char *after; /* NULL on the first page. */
    int64_t remaining; /* 0 where it is not known. */
} Place;

bool read_number(Call *call, const char *parameter, int64_t *number)
{
    const char *text = call_parameter(call, parameter);
    return !text || g_ascii_string_to_signed(text, 10, 0, INT64_MAX, number, NULL) ||
           call_refuse(call, REASON_BAD_REQUEST, "%s must be a whole number, not \"%s\"", parameter, text);
}

bool read_check_revision(Call *call, int64_t revision)
{
    if (revision <= call->server->revision)
        return true;
    call_refuse(call, REASON_TIMEOUT,
                "Timeout: Too large resource version: %" G_GINT64_FORMAT ", current: %" G_GINT64_FORMAT, revision,
                call->server->revision);
    call_add_cause(call, "ResourceVersionTooLarge", "Too large resource version", "");
    call_retry_after(call, 1);
    return false;
}

bool read_query(Call *call, Arena *arena, Query *query)
{
    const Route *route = &call->route;
    const char *labels = call_parameter(call, "labelSelector"), *fields = call_parameter(call, "fieldSelector");
    g_autoptr(GError) error = NULL;
    *query = (Query){0};
    if (labels && !selector_parse(arena, labels, &query->labels, &error))
        return call_refuse(call, REASON_BAD_REQUEST, "unable to parse requirement: %s", error->message);
    if (fields && !query_add_fields(arena, query, route->resource, fields, &error))
        return call_refuse(call, REASON_BAD_REQUEST, "%s", error->message);
    if (*route->namespace)
        query_require(arena, query, (FieldTest){TEST_NAMESPACE, symbol_in(arena, route->namespace)});
    if (*route->name)
        query_require(arena, query, (FieldTest){TEST_NAME, symbol_in(arena, route->name)});
    return true;
}

void answer_scale(Call *call)
{
    static const Resource scales = {.kind = "Scale"};
    Arena *arena = call->scratch;
    Value *answer = scale_of(arena, record_print(arena, call->record, call->revision));
    if (call->form.view == AS_TABLE) {
        Value *row = tables_row(arena, &scales, answer, call->form.include, loop_now());
        Value *metadata = value_new(arena, VALUE_MAP);
        value_set_text(arena, metadata, "resourceVersion", revision_format(arena, call->revision));
        answer = tables_new(arena, &scales, metadata, true);
        value_append(value_get(answer, "rows"), row);
    }
    call_answer_value(call, 200, answer);
}

void read_object(Call *call)
{
    int64_t least = 0;
    if (!read_number(call, "resourceVersion", &least) || !read_check_revision(call, least))
        return;
    call->record = record_ref(collection_get(call->collection, call_path(call)));
    if (!call->record) {
        call_refuse_missing(call, call->route.resource, call->route.name);
        return;
    }
    call->revision = call->record->revision;
    if (g_str_equal(route_part(&call->route), "scale"))
        answer_scale(call);
    else
        call_answer_record(call, 200);
}

static const char *write_token(Arena *arena, Place place)
{
    Value *map = value_new(arena, VALUE_MAP);
    value_set_int(arena, map, "rv", place.revision);
    value_set_text(arena, map, "after", place.after);
    value_set_int(arena, map, "remaining", place.remaining);
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, map, JSON_COMPACT);
    return base64_url_encode(arena, bytes_of_string(json));
}

static bool read_token(Call *call, const char *token, Place *place)
{
    Arena *arena = call->scratch;
    const Value *map = reader_parse(arena, base64_url_decode(arena, bytes_of_text(token)).data, NULL);
    *place = (Place){value_int(value_get(map, "rv"), -1), value_text_at(map, "after"),
                     value_int(value_get(map, "remaining"), -1)};
    return (place->revision >= 0 && *place->after && place->remaining >= 0) ||
           call_refuse(call, REASON_BAD_REQUEST, "invalid continue token: continue key is not valid");
}

static bool check_match(Call *call, const char *match)
{
    const char *version = call_parameter(call, "resourceVersion"), *why = NULL;
    if (call_parameter(call, "sendInitialEvents"))
        return call_refuse_option(call, "ListOptions", "sendInitialEvents", FAULT_FORBIDDEN,
                                  "sendInitialEvents is forbidden for list");
    if (!match)
        return true;
    if (!g_str_equal(match, "Exact") && !g_str_equal(match, "NotOlderThan"))
        return call_refuse_option(call, "ListOptions", "resourceVersionMatch", FAULT_UNSUPPORTED,
                                  "supported values: \"Exact\", \"NotOlderThan\", \"\"");
    if (!version)
        why = "resourceVersionMatch is forbidden unless resourceVersion is provided";
    else if (call_parameter(call, "continue"))
        why = "resourceVersionMatch is forbidden when continue is provided";
    else if (g_str_equal(match, "Exact") && g_str_equal(version, "0"))
        why = "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"";
    return !why || call_refuse_option(call, "ListOptions", "resourceVersionMatch", FAULT_FORBIDDEN, why);
}

static bool refuse_expired(Call *call, const Place *place)
{
    if (!place->after)
        return call_refuse(call, REASON_EXPIRED, "The resourceVersion for the provided list is too old.");
    call_refuse(call, REASON_EXPIRED,
                "The provided continue parameter is too old to display a consistent list result. Start a new list "
                "without it, or go on with the continue token of this answer and get a list that is not consistent.");
    value_set_text(call->scratch, value_get(call->answer, "metadata"), "continue",
                   write_token(call->scratch, (Place){0, place->after}));
    return false;
}

static bool find_place(Call *call, int64_t limit, Place *place)
{
    const char *token = call_parameter(call, "continue"), *match = call_parameter(call, "resourceVersionMatch");
    int64_t asked = 0;
    if (!check_match(call, match) || !read_number(call, "resourceVersion", &asked))
        return false;
    if (token && asked)
        return call_refuse(call, REASON_BAD_REQUEST, "specifying resource version is not allowed when using continue");
    bool is_exact = match ? g_str_equal(match, "Exact") : limit > 0;
    *place = (Place){is_exact ? asked : 0};
    if ((token && !read_token(call, token, place)) || !read_check_revision(call, MAX(asked, place->revision)))
        return false;
    if (!place->revision)
        place->revision = call->server->revision;
    return place->revision >= call->collection->forgotten || refuse_expired(call, place);
}

void read_list(Call *call)
{
    Arena *arena = call->scratch;
    Query query;
    Place place = {0};
    int64_t limit = 0;
    if (!read_query(call, arena, &query) || !read_number(call, "limit", &limit) || !find_place(call, limit, &place))
        return;
    if (g_strcmp0(call_parameter(call, "resourceVersion"), "0") == 0 && !place.after)
        limit = 0; /* It asks for a cache's content, which kube-apiserver sends whole. */
    /* The rest is counted once, and the count then travels in the token. */
    bool counts_rest = !query_is_selective(&query) && place.remaining == 0;
    const Scan scan = {&query, place.revision, place.after, limit == 0 || counts_rest ? 0 : (size_t)limit + 1};
    Records records = collection_scan(call->collection, &scan, arena);

    Value *metadata = value_new(arena, VALUE_MAP);
    value_set_text(arena, metadata, "resourceVersion", revision_format(arena, place.revision));
    if (limit > 0 && records.n > (size_t)limit) {
        int64_t remaining = MAX((counts_rest ? (int64_t)records.n : place.remaining) - limit, 0);
        records.n = (size_t)limit;
        value_set_text(arena, metadata, "continue",
                       write_token(arena, (Place){place.revision, records.items[limit - 1]->path, remaining}));
        if (remaining > 0)
            value_set_int(arena, metadata, "remainingItemCount", remaining);
    }
    form_append_list(call_answer(call, 200), &call->form, records, metadata);
}
