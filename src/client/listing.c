#include "client/listing.h"

#include "base/error.h"
#include "client/wire.h"
#include "doc/protobuf.h"
#include "doc/wire_json.h"

#define USUAL_TIMEOUT (90 * INSTANT_SECOND)

enum { USUAL_PAGE_SIZE = 500, LIST_METADATA = 1, LIST_ITEM = 2 };

struct Listing {
    Client *client;
    ListingOptions options;
    Pending *pending;
    char *token; /* What the page under way continues, or NULL. */
    Arena arena;
};

static void hand_over(void *context, Value *object, Arena *arena)
{
    const ListingOptions *options = &((Listing *)context)->options;
    wire_add_type(arena, object, options->resource);
    options->on_item(options->context, object, arena);
}

/* Anything else would pass for an empty list, and so for the loss of every object. */
static bool check_kind(const Listing *listing, const char *kind, GError **error)
{
    const char *wanted = listing->options.resource->kind;
    if (g_str_has_prefix(kind, wanted) && g_str_equal(kind + strlen(wanted), "List"))
        return true;
    return error_set(error, BERTH_ERROR_INPUT, "it is no %sList", wanted);
}

/* Both readers hand over a page's items, and give its metadata. */
static bool read_protobuf_page(Listing *listing, const Answer *answer, const Value **metadata, GError **error)
{
    Envelope envelope;
    if (!protobuf_open(answer->arena, bytes_of_string(answer->body), &envelope, error) ||
        !check_kind(listing, envelope.kind, error))
        return false;
    g_auto(Arena) arena = {0};
    Bytes part;
    for (int field; (field = protobuf_next_part(&envelope.object, &part)); arena_reset(&arena)) {
        if (field < 0)
            return error_set(error, BERTH_ERROR_INPUT, "its protobuf is cut short");
        if (field == LIST_METADATA && !(*metadata = protobuf_decode(answer->arena, schema_message("meta.v1.ListMeta"),
                                                                    part, PROTOBUF_WHOLE, error)))
            return false;
        if (field != LIST_ITEM)
            continue;
        Value *item =
            protobuf_decode(&arena, listing->options.resource->message, part, PROTOBUF_SKIP_MANAGED_FIELDS, error);
        if (!item)
            return false;
        hand_over(listing, item, &arena);
    }
    return true;
}

static bool read_json_page(Listing *listing, const Answer *answer, const Value **metadata, GError **error)
{
    const Value *list = wire_json_read_list(answer->arena, answer->body, hand_over, listing, error);
    *metadata = value_get(list, "metadata");
    return list && check_kind(listing, value_text_at(list, "kind"), error);
}

static bool read_page(Listing *listing, const Answer *answer, const Value **metadata, GError **error)
{
    if (!answer->body)
        return error_set(error, BERTH_ERROR_INPUT, "it is empty");
    if (!(answer->is_protobuf ? read_protobuf_page : read_json_page)(listing, answer, metadata, error))
        return false;
    if (g_strcmp0(value_text_at(*metadata, "continue"), listing->token) == 0)
        return error_set(error, BERTH_ERROR_INPUT, "its pages go round in a circle");
    return true;
}

static void ask_for_page(Listing *listing, const char *token);

static void on_page(void *context, const Answer *answer)
{
    Listing *listing = context;
    const ListingOptions *options = &listing->options;
    listing->pending = NULL;
    if (!answer_is_ok(answer)) {
        const char *onward = value_text_at(answer->object, "metadata.continue");
        if (answer->status == 410 && options->may_span_versions && *onward && g_strcmp0(onward, listing->token) != 0)
            ask_for_page(listing, onward);
        else
            options->on_end(options->context, answer, NULL);
        return;
    }
    const Value *metadata = NULL;
    g_autoptr(GError) error = NULL;
    if (!read_page(listing, answer, &metadata, &error)) {
        const char *message = arena_printf(answer->arena, "the answer cannot be read: %s", error->message);
        options->on_end(options->context, &(Answer){0, "", message, .arena = answer->arena}, NULL);
    } else if (*value_text_at(metadata, "continue")) {
        ask_for_page(listing, value_text_at(metadata, "continue"));
        if (options->on_page)
            options->on_page(options->context);
    } else {
        options->on_end(options->context, NULL, value_text_at(metadata, "resourceVersion"));
    }
}

/* With no resourceVersion the server answers with the present, never from a cache that lags. */
static void ask_for_page(Listing *listing, const char *token)
{
    const ListingOptions *options = &listing->options;
    g_autoptr(GString) query = g_string_new(NULL);
    g_string_printf(query, "limit=%zu", options->page_size ? options->page_size : USUAL_PAGE_SIZE);
    if (options->field_selector)
        http_append_escaped(g_string_append(query, "&fieldSelector="), options->field_selector);
    if (token)
        http_append_escaped(g_string_append(query, "&continue="), token);
    g_free(listing->token);
    listing->token = g_strdup(token);
    const Call call = {
        .method = "GET",
        .resource = options->resource,
        .namespace = options->namespace,
        .query = query->str,
        .timeout = options->timeout ? options->timeout : USUAL_TIMEOUT,
        .ignores_object = true,
    };
    listing->pending = client_call(listing->client, &call, on_page, listing);
}

Listing *listing_new(Client *client, const ListingOptions *options)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){client, *options};
    if (options->namespace)
        listing->options.namespace = arena_strdup(&listing->arena, options->namespace);
    if (options->field_selector)
        listing->options.field_selector = arena_strdup(&listing->arena, options->field_selector);
    ask_for_page(listing, NULL);
    return listing;
}

void listing_free(Listing *listing)
{
    if (!listing)
        return;
    if (listing->pending)
        client_cancel(listing->client, listing->pending);
    arena_clear(&listing->arena);
    g_free(listing->token);
    g_free(listing);
}
