#include "control/cleanup/collector.h"

#include "control/agenda.h"
#include "control/documents.h"

/* Each kind has its own watch, so a dependent can be seen long after its owner let go of the others and went. It is an
 * orphan like them, and no garbage. */
#define TIME_FOR_STRAGGLERS (300 * INSTANT_SECOND)

struct Collector {
    Inventory *inventory;
    Agenda *agenda;
};

/* An errand, and the version of its item that it was decided on. */
typedef struct {
    Errand errand;
    int64_t version;
} Decision;

static bool is_orphaning(const Item *item)
{
    return item && (item->orphans_until || (item->presence == PRESENCE_HELD && item->is_deleted && item->orphans));
}

static bool is_waiting(const Item *item)
{
    return item && item->presence == PRESENCE_HELD && item->is_deleted && item->awaits_dependents && !item->orphans;
}

static bool is_in_doubt(const Item *owner)
{
    return owner && owner->presence == PRESENCE_IN_DOUBT && !owner->orphans_until;
}

static bool is_lost(const Item *owner)
{
    return is_waiting(owner) || (owner && owner->presence == PRESENCE_GONE);
}

static size_t count_owners(const Item *item, bool (*is_such)(const Item *))
{
    size_t count = 0;
    SPAN_EACH (tie, item->ties)
        count += is_such(tie->owner);
    return count;
}

/* Most changes leave nothing to do, and so never reach the agenda. */
static void consider(void *context, const Item *item)
{
    Agenda *agenda = ((Collector *)context)->agenda;
    if (is_orphaning(item) || is_waiting(item) || count_owners(item, is_orphaning) || count_owners(item, is_lost))
        agenda_mark(agenda, item->key);
    SPAN_EACH (tie, item->ties) {
        if (is_in_doubt(tie->owner) && !tie->owner->is_looked_for) {
            tie->owner->is_looked_for = true;
            agenda_mark(agenda, tie->owner->key);
        }
    }
}

Collector *collector_new(void)
{
    Collector *collector = g_new(Collector, 1);
    *collector = (Collector){inventory_new(consider, collector), agenda_new(true)};
    return collector;
}

void collector_free(Collector *collector)
{
    if (!collector)
        return;
    inventory_free(collector->inventory);
    agenda_free(collector->agenda);
    g_free(collector);
}

Inventory *collector_inventory(const Collector *collector)
{
    return collector->inventory;
}

static const Errand *errand_for(Arena *arena, const Item *item, const char *method, const Value *body)
{
    Key key = {KIND_OTHER, symbol_in(arena, item->key.namespace), symbol_in(arena, item->key.name)};
    Decision *decision = arena_new(arena, Decision, 1);
    *decision = (Decision){
        {key, method, item->resource, key.namespace, arena_strdup(arena, item->name), .body = value_copy(arena, body)},
        item->version,
    };
    return &decision->errand;
}

static Value *preconditions(Arena *arena, const Item *item)
{
    Value *map = value_new(arena, VALUE_MAP);
    value_set_text(arena, map, "uid", item->uid);
    value_set_text(arena, map, "resourceVersion", arena_printf(arena, "%" G_GINT64_FORMAT, item->version));
    return map;
}

static const Errand *patch_list(Arena *arena, const Item *item, const char *key, Value *list)
{
    Value *patch = value_new(arena, VALUE_MAP);
    value_set(value_set(patch, "metadata", preconditions(arena, item)), key, list);
    return errand_for(arena, item, "PATCH", patch);
}

static const Errand *drop_finalizer(Arena *arena, const Item *item, const char *finalizer)
{
    Value *list = value_new(arena, VALUE_LIST);
    value_append(list, value_new_text(arena, finalizer));
    return patch_list(arena, item, "$deleteFromPrimitiveList/finalizers", list);
}

static Value *add_reference(Arena *arena, Value *list, const Item *owner)
{
    Value *reference = value_append(list, value_new(arena, VALUE_MAP));
    value_set_text(arena, reference, "uid", owner->uid);
    return reference;
}

static const Errand *drop_owners(Arena *arena, const Item *item, bool (*is_such)(const Item *))
{
    Value *list = value_new(arena, VALUE_LIST);
    SPAN_EACH (tie, item->ties) {
        if (is_such(tie->owner))
            value_set_text(arena, add_reference(arena, list, tie->owner), "$patch", "delete");
    }
    return patch_list(arena, item, "ownerReferences", list);
}

/* If one of its own dependents already waits, the owners may form a ring, in which each would wait for ever. */
static const Errand *break_ring(Arena *arena, const Item *item)
{
    const GList *link = item->dependents.head;
    while (link && !is_waiting(((const Tie *)link->data)->dependent))
        link = link->next;
    Value *list = value_new(arena, VALUE_LIST);
    SPAN_EACH (tie, item->ties) {
        if (link && tie->blocks)
            value_set_bool(arena, add_reference(arena, list, tie->owner), "blockOwnerDeletion", false);
    }
    return list->first ? patch_list(arena, item, "ownerReferences", list) : NULL;
}

static const Errand *collect(Arena *arena, const Item *item)
{
    bool passes_wait_on = count_owners(item, is_waiting) > 0 && item->dependents.length > 0;
    const Errand *unblocking = passes_wait_on ? break_ring(arena, item) : NULL;
    if (unblocking)
        return unblocking;
    const char *policy = item->orphans                               ? "Orphan"
                         : passes_wait_on || item->awaits_dependents ? "Foreground"
                                                                     : "Background";
    Value *options = document_delete_options(arena, policy);
    value_set(options, "preconditions", preconditions(arena, item));
    return errand_for(arena, item, "DELETE", options);
}

static const Errand *finish_orphaning(Collector *collector, Item *item, Instant now, Arena *arena)
{
    if (item->dependents.length > 0)
        return NULL;
    item->orphans_until = now + TIME_FOR_STRAGGLERS;
    agenda_wake_at(collector->agenda, item->key, item->orphans_until);
    return drop_finalizer(arena, item, FINALIZER_ORPHAN);
}

/* Returns the item, or NULL if it is no longer needed. */
static Item *outwait_stragglers(Collector *collector, Key key, Instant now)
{
    Item *item = inventory_find(collector->inventory, key);
    if (!item || !item->orphans_until)
        return item;
    if (now < item->orphans_until)
        agenda_wake_at(collector->agenda, key, item->orphans_until);
    if (now < item->orphans_until || item->dependents.length > 0)
        return item;
    item->orphans_until = INSTANT_UNSET;
    inventory_forget_if_idle(collector->inventory, item);
    return inventory_find(collector->inventory, key);
}

static const Errand *decide(Collector *collector, Item *item, Instant now, Arena *arena)
{
    if (is_in_doubt(item))
        return errand_for(arena, item, "GET", NULL);
    if (!item || item->presence != PRESENCE_HELD || (item->version && item->version == item->settled_version))
        return NULL;
    if (count_owners(item, is_orphaning) > 0)
        return drop_owners(arena, item, is_orphaning);
    if (item->is_deleted && item->orphans)
        return finish_orphaning(collector, item, now, arena);
    if (is_waiting(item) && item->blockers == 0)
        return drop_finalizer(arena, item, FINALIZER_FOREGROUND);
    size_t lost = count_owners(item, is_lost);
    if (item->is_deleted || lost == 0 || count_owners(item, is_in_doubt) > 0)
        return NULL;
    return lost == item->ties.n ? collect(arena, item) : drop_owners(arena, item, is_lost);
}

const Errand *collector_next(Collector *collector, Instant now, Arena *arena)
{
    for (Key key; agenda_begin(collector->agenda, LANE_MAIN, now, &key);) {
        const Errand *errand = decide(collector, outwait_stragglers(collector, key, now), now, arena);
        if (errand)
            return errand;
        agenda_end(collector->agenda, key, BATCH_DONE, NULL, now);
    }
    return NULL;
}

/* A server that lacks the whole resource, or a proxy, also answers 404, but does not name the object. */
static bool says_gone(const Item *item, const Reply *reply)
{
    if (reply_is_ok(reply)) {
        const char *uid = value_text_at(reply->object, "metadata.uid");
        return *uid && !g_str_equal(uid, item->uid);
    }
    g_autofree char *ending = g_strdup_printf("\"%s\" not found", item->name);
    return reply->status == REPLY_NOT_FOUND && g_str_has_suffix(reply->message, ending);
}

/* An owner that is there is asked for again until the cache has it, since a watch can miss one that came and went. */
static BatchEnd learn_of_owner(Collector *collector, Item *owner, const Reply *reply)
{
    if (!is_in_doubt(owner))
        return BATCH_DONE;
    if (!says_gone(owner, reply))
        return BATCH_FAILED;
    owner->presence = PRESENCE_GONE;
    for (const GList *link = owner->dependents.head; link; link = link->next)
        consider(collector, ((const Tie *)link->data)->dependent);
    return BATCH_DONE;
}

void collector_end(Collector *collector, const Errand *errand, const Reply *reply, Instant now)
{
    Item *item = inventory_find(collector->inventory, errand->key);
    BatchEnd end = reply_is_ok(reply) || !item || item->presence != PRESENCE_HELD ? BATCH_DONE : BATCH_FAILED;
    if (g_str_equal(errand->method, "GET"))
        end = learn_of_owner(collector, item, reply);
    else if (item && reply_is_ok(reply))
        item->settled_version = ((const Decision *)errand)->version;
    agenda_end(collector->agenda, errand->key, end, NULL, now);
}

Instant collector_wake_time(const Collector *collector)
{
    return agenda_wake_time(collector->agenda, LANE_MAIN);
}
