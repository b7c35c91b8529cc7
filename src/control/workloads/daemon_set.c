#include "control/workloads/daemon_set.h"

#include "control/documents.h"
#include "control/workloads/ownership.h"
#include "control/workloads/revision.h"

#define LABEL_TEMPLATE_GENERATION "pod-template-generation"

enum { LONGEST_BACKOFF_SECONDS = 900 };

typedef struct {
    Pass *pass;
    const Workload *set;
    const Revision *revision;
    DaemonReach reach;
    Slots *slots;
} Sync;

/* The pods of one node. Of several, the oldest new one and the oldest old one matter. */
typedef struct {
    const Node *node;
    bool should_run, may_stay;
    const Pod *oldest, *updated, *outdated;
    bool updated_is_available, outdated_is_available;
} Post;

static void tolerate(Arena *arena, Value *spec, const char *key, Effect effect)
{
    Value *tolerations = value_ensure(arena, spec, "tolerations", VALUE_LIST);
    VALUE_EACH (given, tolerations) {
        if (value_text_is(value_get(given, "key"), key) && value_text_is(value_get(given, "operator"), "Exists") &&
            value_text_is(value_get(given, "effect"), effect_name(effect))) {
            value_remove(given, "tolerationSeconds");
            return;
        }
    }
    Value *toleration = value_append(tolerations, value_new(arena, VALUE_MAP));
    value_set_text(arena, toleration, "key", key);
    value_set_text(arena, toleration, "operator", "Exists");
    value_set_text(arena, toleration, "effect", effect_name(effect));
}

DaemonReach daemon_set_reach(Arena *arena, const Workload *set)
{
    Value *template = template_of(arena, &set->meta), *spec = document_map(arena, template, "spec");
    tolerate(arena, spec, TAINT_NOT_READY, EFFECT_NO_EXECUTE);
    tolerate(arena, spec, TAINT_UNREACHABLE, EFFECT_NO_EXECUTE);
    tolerate(arena, spec, TAINT_DISK_PRESSURE, EFFECT_NO_SCHEDULE);
    tolerate(arena, spec, TAINT_MEMORY_PRESSURE, EFFECT_NO_SCHEDULE);
    tolerate(arena, spec, TAINT_PID_PRESSURE, EFFECT_NO_SCHEDULE);
    tolerate(arena, spec, TAINT_UNSCHEDULABLE, EFFECT_NO_SCHEDULE);
    if (value_bool(value_get(spec, "hostNetwork"), false))
        tolerate(arena, spec, TAINT_NETWORK_UNAVAILABLE, EFFECT_NO_SCHEDULE);
    return (DaemonReach){template, pod_spec_in(arena, spec), value_text_at(spec, "nodeName")};
}

static bool selects(const DaemonReach *reach, const Node *node)
{
    return node && (!*reach->only_node || g_str_equal(reach->only_node, node->meta.name)) &&
           pod_spec_selects_node(reach->spec, node);
}

bool daemon_set_should_run(const DaemonReach *reach, const Node *node)
{
    return selects(reach, node) && !taints_first_repelling(node->taints, reach->spec->tolerations);
}

int64_t daemon_set_desired(const Catalog *catalog, const Workload *set)
{
    g_auto(Arena) arena = {0};
    DaemonReach reach = daemon_set_reach(&arena, set);
    int64_t desired = 0;
    CATALOG_EACH (Node, node, catalog_all(catalog, KIND_NODE))
        desired += daemon_set_should_run(&reach, node);
    return desired;
}

Symbol daemon_pod_node(const Pod *pod)
{
    if (*pod->node)
        return pod->node;
    SPAN_EACH (term, pod->spec->node_affinity.required) {
        SPAN_EACH (field, term->fields) {
            if (field->op == OP_IN && field->values.n == 1)
                return field->values.items[0];
        }
    }
    return NULL;
}

const Pod *daemon_pod_elder(const Pod *a, const Pod *b)
{
    if (!a || !*a->node != !*b->node)
        return a && *a->node ? a : b;
    return object_compare_age(&a->meta, &b->meta) < 0 ? a : b;
}

bool daemon_pod_is_of_generation(const Workload *set, const Pod *pod)
{
    Symbol label = labels_find(pod->meta.labels, LABEL_TEMPLATE_GENERATION);
    return label && set->template_generation > 0 && g_ascii_strtoll(label, NULL, 10) == set->template_generation;
}

/* A plan's DaemonSet may be a manifest applied over a dump, whose generation no server has raised. */
static bool is_updated(const Sync *sync, const Pod *pod)
{
    return revision_made(sync->revision, pod) ||
           (pass_is_live(sync->pass) && daemon_pod_is_of_generation(sync->set, pod));
}

static bool surges(const Workload *set)
{
    return set->max_surge.value > 0;
}

static Post inspect(const Sync *sync, const Slot *slot)
{
    Post post = {.node = catalog_get(sync->pass->catalog, KIND_NODE, SYMBOL_EMPTY, slot->name)};
    post.should_run = daemon_set_should_run(&sync->reach, post.node);
    post.may_stay =
        selects(&sync->reach, post.node) && !taints_first_evicting(post.node->taints, sync->reach.spec->tolerations);
    for (const GSList *link = slot->pods; link; link = link->next) {
        const Pod *pod = link->data;
        if (!pod_is_active(pod))
            continue;
        const Pod **version = is_updated(sync, pod) ? &post.updated : &post.outdated;
        *version = daemon_pod_elder(*version, pod);
        post.oldest = daemon_pod_elder(post.oldest, pod);
    }
    post.updated_is_available =
        post.updated && pass_finds_available(sync->pass, post.updated, sync->set->min_ready_seconds);
    post.outdated_is_available =
        post.outdated && pass_finds_available(sync->pass, post.outdated, sync->set->min_ready_seconds);
    return post;
}

/* Whether a pod goes now, whatever the limits of a rollout. */
static bool is_surplus(const Sync *sync, const Post *post, const Pod *pod)
{
    if (pod->meta.deleted)
        return false;
    if (!post->may_stay || pod_is_finished(pod))
        return true;
    if (!surges(sync->set) && pod != post->oldest)
        return true;
    if (pod != post->outdated)
        return pod != post->updated;
    if (!surges(sync->set))
        return sync->set->strategy == UPDATE_ROLLING && !post->outdated_is_available;
    return !post->should_run || (post->updated && (!pod->ready || post->updated_is_available));
}

/* A node that fails each pod at once would otherwise be given new ones as fast as they can be made. */
static bool must_back_off(const Sync *sync, const Post *post, const Pod *pod)
{
    return pass_is_live(sync->pass) && post->may_stay && pod->phase == PHASE_FAILED && !pod->meta.deleted;
}

static unsigned rollout_marks(const Sync *sync, const Post *post, const Slot *slot)
{
    if (post->outdated && !post->updated && post->outdated_is_available)
        return MARK(SLOT_OUTDATED);
    if (!surges(sync->set)) {
        bool is_served = post->updated_is_available && !post->outdated;
        return (is_served ? 0 : MARK(SLOT_UNAVAILABLE)) | (post->should_run && !slot->pods ? MARK(SLOT_VACANT) : 0);
    }
    if (post->updated)
        return post->outdated ? MARK(SLOT_UNAVAILABLE) : 0;
    return post->should_run ? MARK(SLOT_VACANT) : 0;
}

static bool judge(void *context, Slot *slot)
{
    const Sync *sync = context;
    Post post = inspect(sync, slot);
    slot->rank = post.node ? (int64_t)post.node->meta.serial : 0;
    if (post.should_run || slot->pods)
        slot->marks = rollout_marks(sync, &post, slot) | (post.should_run ? MARK(SLOT_WANTED) : 0);
    for (const GSList *link = slot->pods; link; link = link->next) {
        if (is_surplus(sync, &post, link->data))
            slot->marks = (slot->marks | MARK(SLOT_SURPLUS)) & ~MARK(SLOT_OUTDATED);
        if (must_back_off(sync, &post, link->data))
            slot->marks &= ~MARK(SLOT_VACANT);
    }
    return !(post.updated && post.updated->ready && !post.updated_is_available) &&
           !(post.outdated && post.outdated->ready && !post.outdated_is_available);
}

static Slots *make_slots(const Pass *pass, const Workload *set)
{
    Slots *slots = slots_new(daemon_pod_node);
    CATALOG_EACH (Object, node, catalog_all(pass->catalog, KIND_NODE))
        slots_touch(slots, node->name);
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, &set->meta))
        slots_add_pod(slots, pod);
    return slots;
}

static void delete_pod(const Sync *sync, const Post *post, const Pod *pod)
{
    Pass *pass = sync->pass;
    const Taint *taint = post->node ? taints_first_evicting(post->node->taints, pod->spec->tolerations) : NULL;
    if (!post->node)
        pass_delete(pass, &pod->meta, CAUSE_CLEANUP, "its node does not exist");
    else if (taint && *pod->node)
        pass_delete(pass, &pod->meta, CAUSE_TAINT_EVICTION, taint_format(pass->arena, taint));
    else if (!post->may_stay)
        pass_delete(pass, &pod->meta, CAUSE_SCALE_DOWN, "its DaemonSet no longer runs on this node");
    else
        pass_delete(pass, &pod->meta, pod == post->outdated ? CAUSE_ROLLOUT : CAUSE_CLEANUP, "");
    pass_tell_of_pods(pass, sync->set);
}

/* The wait doubles with each failure, and is forgotten after twice the longest. */
static bool has_backed_off(Pass *pass, Backoff *backoff)
{
    if (!pass_has_reached(pass, instant_after(backoff->since, backoff->seconds)))
        return false;
    bool is_recent = pass->now < instant_after(backoff->since, 2L * LONGEST_BACKOFF_SECONDS);
    *backoff = (Backoff){pass->now, is_recent ? MIN(2 * backoff->seconds, LONGEST_BACKOFF_SECONDS) : 1};
    return true;
}

static void tell_of_ending(const Sync *sync, const Pod *pod)
{
    const Object *set = &sync->set->meta;
    if (pod->phase == PHASE_FAILED)
        pass_warn(sync->pass, set, "FailedDaemonPod", "Found failed daemon pod %s/%s on node %s, will try to kill it",
                  set->namespace, pod->meta.name, daemon_pod_node(pod));
    else if (pod->phase == PHASE_SUCCEEDED)
        pass_event(sync->pass, set, "SucceededDaemonPod",
                   "Found succeeded daemon pod %s/%s on node %s, will try to delete it", set->namespace, pod->meta.name,
                   daemon_pod_node(pod));
}

static void delete_surplus(const Sync *sync, const Slot *slot)
{
    Post post = inspect(sync, slot);
    for (const GSList *link = slot->pods; link; link = link->next) {
        const Pod *pod = link->data;
        if (!is_surplus(sync, &post, pod) ||
            (must_back_off(sync, &post, pod) && !has_backed_off(sync->pass, slots_backoff(sync->slots, slot))))
            continue;
        if (post.may_stay)
            tell_of_ending(sync, pod);
        delete_pod(sync, &post, pod);
    }
}

/* The patch that holds a pod to one node, in place of the template's required affinity. */
static Value *held_to(Arena *arena, Symbol node)
{
    Value *patch = value_new(arena, VALUE_MAP);
    Value *required =
        document_map(arena, patch, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    Value *field = document_append_map(arena, document_append_map(arena, required, "nodeSelectorTerms"), "matchFields");
    value_set_text(arena, field, "key", "metadata.name");
    value_set_text(arena, field, "operator", "In");
    value_append(value_ensure(arena, field, "values", VALUE_LIST), value_new_text(arena, node));
    return patch;
}

/* How many more nodes may begin their update. */
static int64_t rollout_room(const Sync *sync)
{
    const Workload *set = sync->set;
    if (set->strategy != UPDATE_ROLLING)
        return 0;
    int64_t desired = (int64_t)slots_count(sync->slots, SLOT_WANTED);
    int64_t limit = portion_rounded_up(surges(set) ? set->max_surge : set->max_unavailable, desired);
    return MAX(limit, 1) - (int64_t)slots_count(sync->slots, SLOT_UNAVAILABLE);
}

static void create_pods(const Sync *sync, const Value *variants)
{
    Arena *arena = sync->pass->arena;
    Value *pod = document_from_template(arena, KIND_POD, sync->reach.template, NULL, &sync->set->meta);
    document_label(arena, pod, LABEL_REVISION_HASH, revision_label(sync->revision));
    if (pass_is_live(sync->pass) && sync->set->template_generation > 0)
        document_label(arena, pod, LABEL_TEMPLATE_GENERATION,
                       arena_printf(arena, "%" G_GINT64_FORMAT, sync->set->template_generation));
    pass_create(sync->pass, KIND_POD, pod, value_count(variants))->variants = variants;
    pass_tell_of_pods(sync->pass, sync->set);
}

static void act(const Sync *sync)
{
    Arena *arena = sync->pass->arena;
    const Slots *slots = sync->slots;
    Value *variants = value_new(arena, VALUE_LIST);
    for (const Slot *slot = slots_first(slots, SLOT_SURPLUS); slot; slot = slots_next(slots, SLOT_SURPLUS, slot))
        delete_surplus(sync, slot);
    for (const Slot *slot = slots_first(slots, SLOT_VACANT); slot; slot = slots_next(slots, SLOT_VACANT, slot))
        value_append(variants, held_to(arena, slot->name));
    const Slot *slot = slots_first(slots, SLOT_OUTDATED);
    for (int64_t room = rollout_room(sync); slot && room > 0; room--, slot = slots_next(slots, SLOT_OUTDATED, slot)) {
        if (surges(sync->set)) {
            value_append(variants, held_to(arena, slot->name));
        } else {
            pass_delete(sync->pass, &inspect(sync, slot).outdated->meta, CAUSE_ROLLOUT, "");
            pass_tell_of_pods(sync->pass, sync->set);
        }
    }
    if (variants->first)
        create_pods(sync, variants);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *set = (const Workload *)object;
    Roster *roster = ownership_claim(pass, set);
    const Revision *revision = roster ? revision_ensure(pass, set) : NULL;
    if (!revision)
        return;
    if (!roster->slots)
        roster->slots = make_slots(pass, set);
    Sync sync = {pass, set, revision, daemon_set_reach(pass->arena, set), roster->slots};
    slots_refresh(sync.slots, judge, &sync);
    act(&sync);
}

static void observe_node(Control *control, const Object *before, const Object *after)
{
    Symbol name = (after ? after : before)->name;
    if (control->counts[KIND_DAEMON_SET] == 0 ||
        (before && after && before->labels == after->labels &&
         taints_equal(((const Node *)before)->taints, ((const Node *)after)->taints)))
        return;
    Objects sets = catalog_by_arrival(catalog_all(control->catalog, KIND_DAEMON_SET), &control->scratch);
    SPAN_EACH (set, sets) {
        const Roster *roster = rosters_find(&control->rosters, key_of(*set));
        if (roster->slots)
            slots_touch(roster->slots, name);
        control_mark_workload(control, roster->key);
    }
}

const Controller daemon_set_controller = {KIND_DAEMON_SET, reconcile, observe_node, WATCH(KIND_NODE),
                                          .source = "daemonset-controller"};
