#include "client/gate.h"

#include "net/log.h"

/* Anyone who can reach the port can cause a review, so they are rationed. */
enum { MOST_VERDICTS = 256, MOST_REVIEWS = 16, REVIEW_SECONDS = 10 };

enum { ALLOWED = 200, UNAUTHORIZED = 401, FORBIDDEN = 403, TOO_MANY = 429, UNDECIDED = 500 };

typedef struct {
    int status;
    Duration until;
} Verdict;

struct Gate {
    GateOptions options;
    GHashTable *verdicts; /* By a digest of the credentials and the path, so that no token is kept. */
    GQueue reviews;
};

typedef struct {
    Gate *gate;
    GList link;
    Exchange *exchange; /* The review lives in its arena. */
    const char *path, *key;
    Client *client;
    Pending *pending;
} Review;

static void carry_out(const Gate *gate, Exchange *exchange, int status)
{
    const char *text = status == UNAUTHORIZED ? "Unauthorized: the cluster does not know this token\n"
                       : status == FORBIDDEN ? "Forbidden: this needs a role that may get this path (nonResourceURLs)\n"
                       : status == TOO_MANY  ? "Too many requests\n"
                                             : "The cluster cannot be asked who may get this path: see the log\n";
    if (status == ALLOWED)
        gate->options.handler.handle(gate->options.handler.context, exchange);
    else
        exchange_reply(exchange, status, "text/plain; charset=utf-8", bytes_of_text(text));
}

static void remember(Gate *gate, const char *key, int status)
{
    Verdict verdict = {status,
                       loop_uptime() + (status == ALLOWED ? gate->options.allowed_for : gate->options.refused_for)};
    if (g_hash_table_size(gate->verdicts) == MOST_VERDICTS)
        g_hash_table_remove_all(gate->verdicts);
    g_hash_table_insert(gate->verdicts, g_strdup(key), g_memdup2(&verdict, sizeof verdict));
}

static void conclude(Review *review, int status)
{
    g_queue_unlink(&review->gate->reviews, &review->link);
    if (status != UNDECIDED)
        remember(review->gate, review->key, status);
    carry_out(review->gate, review->exchange, status);
}

static void ask(Review *review, Client *client, const Resource *resource, Value *spec, AnswerHandler *on_answer)
{
    Arena *arena = &review->exchange->arena;
    Value *body = value_new(arena, VALUE_MAP);
    value_set_text(arena, body, "apiVersion", resource->api_version);
    value_set_text(arena, body, "kind", resource->kind);
    value_set(body, "spec", spec);
    Call call = {"POST", resource, .body = body, .urgency = URGENCY_URGENT, .timeout = REVIEW_SECONDS * INSTANT_SECOND};
    review->client = client;
    review->pending = client_call(client, &call, on_answer, review);
}

static bool has_failed(Review *review, const Answer *answer)
{
    if (answer_is_ok(answer))
        return false;
    log_warning("cannot check a caller", "path", review->path, "error", answer->message);
    conclude(review, UNDECIDED);
    return true;
}

static void on_authorized(void *review, const Answer *answer)
{
    if (!has_failed(review, answer))
        conclude(review, value_bool(value_at(answer->object, "status.allowed"), false) ? ALLOWED : FORBIDDEN);
}

/* user is a UserInfo. */
static void authorize(Review *review, const Value *user)
{
    Arena *arena = &review->exchange->arena;
    Value *spec = value_copy(arena, user);
    value_remove(spec, "username");
    value_set_text(arena, spec, "user", value_text_at(user, "username"));
    Value *wanted = value_ensure(arena, spec, "nonResourceAttributes", VALUE_MAP);
    value_set_text(arena, wanted, "path", review->path);
    value_set_text(arena, wanted, "verb", "get");
    ask(review, review->gate->options.authorizer, schema_resource("authorization.k8s.io/v1", "SubjectAccessReview"),
        spec, on_authorized);
}

static void on_authenticated(void *review, const Answer *answer)
{
    if (has_failed(review, answer))
        return;
    const Value *user = value_at(answer->object, "status.user");
    if (value_bool(value_at(answer->object, "status.authenticated"), false) && value_is(user, VALUE_MAP))
        authorize(review, user);
    else
        conclude(review, UNAUTHORIZED);
}

static void authenticate(Review *review, const char *token)
{
    Value *spec = value_new(&review->exchange->arena, VALUE_MAP);
    value_set_text(&review->exchange->arena, spec, "token", token);
    ask(review, review->gate->options.authenticator, schema_resource("authentication.k8s.io/v1", "TokenReview"), spec,
        on_authenticated);
}

static Value *user_of(Arena *arena, const Identity *identity)
{
    Value *user = value_new(arena, VALUE_MAP), *groups = value_ensure(arena, user, "groups", VALUE_LIST);
    value_set_text(arena, user, "username", identity->user ? identity->user : "system:anonymous");
    SPAN_EACH (group, identity->groups)
        value_append(groups, value_new_text(arena, *group));
    value_append(groups, value_new_text(arena, identity->user ? "system:authenticated" : "system:unauthenticated"));
    return user;
}

/* NULL for none, and where a certificate has already said who it is. */
static const char *token_of(const Exchange *exchange)
{
    static const char scheme[] = "Bearer ";
    const char *header = headers_get(exchange->request.headers, "Authorization");
    if (exchange->identity.user || !header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    return header + strlen(scheme);
}

static void digest_text(GChecksum *digest, const char *text)
{
    text = text ? text : "";
    g_checksum_update(digest, (const guchar *)text, strlen(text) + 1);
}

static const char *key_of(Exchange *exchange, const char *path)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    digest_text(digest, path);
    digest_text(digest, token_of(exchange));
    digest_text(digest, exchange->identity.user);
    SPAN_EACH (group, exchange->identity.groups)
        digest_text(digest, *group);
    return arena_strdup(&exchange->arena, g_checksum_get_string(digest));
}

void gate_admit(Gate *gate, Exchange *exchange, const char *path)
{
    const char *key = key_of(exchange, path), *token = token_of(exchange);
    if (!token && !exchange->identity.user && !gate->options.reviews_anonymous) {
        carry_out(gate, exchange, FORBIDDEN);
        return;
    }
    const Verdict *known = g_hash_table_lookup(gate->verdicts, key);
    if (known && known->until > loop_uptime()) {
        carry_out(gate, exchange, known->status);
        return;
    }
    if (gate->reviews.length == MOST_REVIEWS) {
        carry_out(gate, exchange, TOO_MANY);
        return;
    }
    Review *review = arena_new(&exchange->arena, Review, 1);
    *review = (Review){gate, {.data = review}, exchange, path, key};
    g_queue_push_tail_link(&gate->reviews, &review->link);
    if (token)
        authenticate(review, token);
    else
        authorize(review, user_of(&exchange->arena, &exchange->identity));
}

Gate *gate_new(const GateOptions *options)
{
    Gate *gate = g_new(Gate, 1);
    *gate = (Gate){*options, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return gate;
}

void gate_free(Gate *gate)
{
    if (!gate)
        return;
    while (gate->reviews.head) {
        Review *review = g_queue_pop_head_link(&gate->reviews)->data;
        client_cancel(review->client, review->pending);
        exchange_abort(review->exchange);
    }
    g_hash_table_destroy(gate->verdicts);
    g_free(gate);
}
