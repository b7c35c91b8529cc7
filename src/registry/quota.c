#include "registry/quota.h"

#include "api/names.h"
#include "api/usage.h"

typedef struct {
    const char *name;
    Quantity hard, used;
} Line;

/* One quota's books. They are opened when the quota is first asked, and kept current from then on. */
typedef struct {
    const Object *quota;
    const Value *spec;
    SPAN(Line) lines; /* Sorted by name, as the server's messages are. */
    Arena arena;
} Account;

struct QuotaLedger {
    const Catalog *catalog;
    GHashTable *accounts; /* By quota. */
    Arena scratch;
};

static void account_free(void *pointer)
{
    Account *account = pointer;
    object_unref(account->quota);
    arena_clear(&account->arena);
    g_free(account);
}

QuotaLedger *quota_ledger_new(const Catalog *catalog)
{
    QuotaLedger *ledger = g_new0(QuotaLedger, 1);
    ledger->catalog = catalog;
    ledger->accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free);
    return ledger;
}

void quota_ledger_free(QuotaLedger *ledger)
{
    if (!ledger)
        return;
    g_hash_table_unref(ledger->accounts);
    arena_clear(&ledger->scratch);
    g_free(ledger);
}

static void book(Account *account, const Usage *usage, int sign)
{
    if (!usage_in_scope(usage, account->spec))
        return;
    SPAN_EACH (line, account->lines) {
        Quantity amount = usage_get(usage, line->name);
        if (line->used.nanos == 0)
            line->used.format = amount.format;
        line->used.nanos += sign * amount.nanos;
    }
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const Line *)a)->name, ((const Line *)b)->name);
}

static Account *open_account(const Catalog *catalog, const Object *quota)
{
    Account *account = g_new0(Account, 1);
    account->quota = object_ref(quota);
    account->spec = value_get(object_document(&account->arena, quota), "spec");
    const Value *hard = value_get(account->spec, "hard");
    span_reserve(&account->arena, account->lines, value_count(hard));
    VALUE_EACH (amount, value_is(hard, VALUE_MAP) ? hard : NULL)
        *span_next(account->lines) = (Line){.name = amount->key, .hard = quantity_of(amount)};
    qsort(account->lines.items, account->lines.n, sizeof(Line), compare_lines);

    g_auto(Arena) scratch = {0};
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        CATALOG_EACH (Object, object, catalog_in_namespace(catalog, kind, quota->namespace)) {
            Usage usage = usage_of(&scratch, object);
            book(account, &usage, 1);
            arena_reset(&scratch);
        }
    }
    return account;
}

static const CatalogList *quotas_over(const QuotaLedger *ledger, const Object *object)
{
    return catalog_in_namespace(ledger->catalog, KIND_RESOURCE_QUOTA, object->namespace);
}

static void book_everywhere(QuotaLedger *ledger, const Object *object, int sign)
{
    if (!object || quotas_over(ledger, object)->n == 0)
        return;
    Usage usage = usage_of(&ledger->scratch, object);
    CATALOG_EACH (Object, quota, quotas_over(ledger, object)) {
        Account *account = g_hash_table_lookup(ledger->accounts, quota);
        if (account)
            book(account, &usage, sign);
    }
    arena_reset(&ledger->scratch);
}

/* Most changes to a pod, such as binding it, leave its use as it was. */
static bool uses_the_same(const Object *before, const Object *after)
{
    if (!before || !after || before->kind != KIND_POD)
        return false;
    const Pod *a = (const Pod *)before, *b = (const Pod *)after;
    return a->spec == b->spec && pod_uses_quota(a) == pod_uses_quota(b);
}

void quota_observe(QuotaLedger *ledger, const Object *before, const Object *after)
{
    if (g_hash_table_size(ledger->accounts) == 0 || uses_the_same(before, after))
        return;
    if (before && before->kind == KIND_RESOURCE_QUOTA)
        g_hash_table_remove(ledger->accounts, before);
    book_everywhere(ledger, before, -1);
    book_everywhere(ledger, after, 1);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Appends "limits.cpu for: a,b" if some containers leave out the amount that the line counts. */
static void list_silent_containers(GString *out, const Line *line, const Value *spec, Arena *arena)
{
    const char *side = g_str_has_prefix(line->name, "limits.") ? "limits" : "requests";
    const char *resource = g_str_has_prefix(line->name, side) ? line->name + strlen(side) + 1 : line->name;
    if (!g_str_equal(resource, "cpu") && !g_str_equal(resource, "memory"))
        return;
    SPAN(const char *) names = {0};
    const Value *lists[] = {value_get(spec, "containers"), value_get(spec, "initContainers")};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        VALUE_EACH (container, lists[i]) {
            if (!value_get(value_get(value_get(container, "resources"), side), resource))
                span_append(arena, names, value_text_at(container, "name"));
        }
    }
    if (names.n == 0)
        return;
    qsort(names.items, names.n, sizeof(char *), compare_texts);
    g_string_append_printf(out, "%s%s for: ", out->len ? "; " : "", line->name);
    for (size_t i = 0; i < names.n; i++)
        g_string_append_printf(out, "%s%s", i ? "," : "", names.items[i]);
}

static const char *refuse_unspecified(const Account *account, const Usage *usage, Arena *arena)
{
    if (usage->kind != KIND_POD || resources_are_pod_level(usage->spec))
        return NULL;
    g_autoptr(GString) missing = g_string_new(NULL);
    SPAN_EACH (line, account->lines)
        list_silent_containers(missing, line, usage->spec, arena);
    return missing->len ? arena_printf(arena, "failed quota: %s: must specify %s", account->quota->name, missing->str)
                        : NULL;
}

static const char *with_amount(Arena *arena, const char *list, const char *name, Quantity quantity)
{
    return arena_printf(arena, "%s%s%s=%s", list, *list ? "," : "", name, quantity_format(arena, quantity));
}

/* old is NULL for a new object. */
static const char *refuse_excess(const Account *account, const Usage *usage, const Usage *old, Arena *arena)
{
    bool was_counted = old && usage_in_scope(old, account->spec);
    const char *requested = "", *used = "", *limited = "";
    SPAN_EACH (line, account->lines) {
        Quantity more = usage_get(usage, line->name);
        more.nanos -= was_counted ? usage_get(old, line->name).nanos : 0;
        if (more.nanos <= 0 || line->used.nanos + more.nanos <= line->hard.nanos)
            continue;
        requested = with_amount(arena, requested, line->name, more);
        used = with_amount(arena, used, line->name, line->used);
        limited = with_amount(arena, limited, line->name, line->hard);
    }
    if (!*requested)
        return NULL;
    return arena_printf(arena, "exceeded quota: %s, requested: %s, used: %s, limited: %s", account->quota->name,
                        requested, used, limited);
}

static const Account *account_of(QuotaLedger *ledger, const Object *quota)
{
    Account *account = g_hash_table_lookup(ledger->accounts, quota);
    if (!account) {
        account = open_account(ledger->catalog, quota);
        g_hash_table_insert(ledger->accounts, (void *)quota, account);
    }
    return account;
}

const char *quota_refusal(QuotaLedger *ledger, const Object *object, const Object *old, Arena *arena)
{
    const CatalogList *quotas = quotas_over(ledger, object);
    if (quotas->n == 0 || uses_the_same(old, object))
        return NULL;
    Arena *scratch = &ledger->scratch;
    Usage usage = usage_of(scratch, object), old_usage = old ? usage_of(scratch, old) : (Usage){0};
    const char *unspecified = NULL, *excess = NULL;
    CATALOG_EACH (Object, quota, quotas) {
        const Account *account = account_of(ledger, quota);
        if (!usage_in_scope(&usage, account->spec))
            continue;
        if (!unspecified && !old)
            unspecified = refuse_unspecified(account, &usage, scratch);
        if (!excess)
            excess = refuse_excess(account, &usage, old ? &old_usage : NULL, scratch);
    }
    const char *refusal = unspecified || excess ? arena_strdup(arena, unspecified ? unspecified : excess) : NULL;
    arena_reset(scratch);
    return refusal;
}

const char *quota_refusal_by_count(QuotaLedger *ledger, const Resource *resource, Symbol namespace, size_t used,
                                   Arena *arena)
{
    const char *name = arena_printf(arena, "count/%s", resource_full_name(arena, resource));
    bool has_short_name = g_str_equal(resource->kind, "Secret") || g_str_equal(resource->kind, "ConfigMap");
    Total totals[] = {{name, {.nanos = NANOS_PER_UNIT}}, {resource->plural, {.nanos = NANOS_PER_UNIT}}};
    const Usage one = {.kind = KIND_OTHER, .totals = {totals, has_short_name ? 2 : 1}};
    CATALOG_EACH (Object, quota, catalog_in_namespace(ledger->catalog, KIND_RESOURCE_QUOTA, namespace)) {
        Account account = *account_of(ledger, quota);
        account.lines.items = arena_copy(arena, account.lines.items, account.lines.n * sizeof(Line));
        SPAN_EACH (line, account.lines)
            line->used = (Quantity){.nanos = (Nanos)used * NANOS_PER_UNIT};
        const char *excess = usage_in_scope(&one, account.spec) ? refuse_excess(&account, &one, NULL, arena) : NULL;
        if (excess)
            return excess;
    }
    return NULL;
}

bool quota_lacks_pods(const Catalog *catalog, const Object *quota)
{
    static const char *const counts[] = {"pods", "count/pods"};
    static const char *const amounts[] = {"cpu",        "memory",       "requests.cpu", "requests.memory",
                                          "limits.cpu", "limits.memory"};
    g_auto(Arena) arena = {0};
    const Value *used = value_at(object_document(&arena, quota), "status.used");
    size_t given = catalog_in_namespace(catalog, KIND_POD, quota->namespace)->n;
    bool lacks = false;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        lacks |= quantity_units(quantity_of(value_get(used, counts[i]))) > (int64_t)given;
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        lacks |= given == 0 && quantity_of(value_get(used, amounts[i])).nanos > 0;
    return lacks;
}
