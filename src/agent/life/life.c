/* The pod as a whole: the order of its containers, and its end. */
#include "agent/life/state.h"
#include "api/condition.h"

void text_keep(Symbol *place, const char *text)
{
    Symbol old = *place;
    *place = text && *text ? symbol_new(text) : NULL;
    symbol_unref(old);
}

bool turn_has_reached(Turn *turn, Instant moment)
{
    if (moment > turn->now)
        turn->wake = MIN(turn->wake, moment);
    return moment <= turn->now;
}

void life_notice(const Life *life, const Container *container, Turn *turn, bool is_warning, const char *reason,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Notice notice = {NULL, arena_strdup(turn->arena, reason), arena_vprintf(turn->arena, format, arguments),
                     is_warning};
    va_end(arguments);
    if (container) {
        const ContainerRecipe *recipe = container_recipe(life, container);
        notice.container = arena_printf(turn->arena, "spec.%s{%s}",
                                        recipe->role == ROLE_MAIN ? "containers" : "initContainers", recipe->name);
    }
    span_append(turn->arena, turn->notices, notice);
}

void life_order(const Life *life, const Container *container, Turn *turn, Order order)
{
    order.container = container ? container - life->containers : 0;
    span_append(turn->arena, turn->orders, order);
}

Duration life_next_backoff(const Life *life, Duration last)
{
    return MIN(last ? 2 * last : life->backoff->first, life->backoff->longest);
}

static void read_gates(Life *life, const Value *pod)
{
    g_autoptr(GString) closed = g_string_new(NULL);
    VALUE_EACH (gate, value_at(pod, "spec.readinessGates")) {
        const char *type = value_text_at(gate, "conditionType"), *comma = closed->len ? ", " : "";
        const Value *condition = condition_of(pod, type);
        const char *status = value_text_at(condition, "status");
        if (!condition)
            g_string_append_printf(closed, "%scorresponding condition of pod readiness gate \"%s\" does not exist.",
                                   comma, type);
        else if (!g_str_equal(status, "True"))
            g_string_append_printf(closed, "%sthe status of pod readiness gate \"%s\" is not \"True\", but %s", comma,
                                   type, status);
    }
    text_keep(&life->closed_gates, closed->str);
}

/* Takes recipe. */
static void read_pod(Life *life, const Value *pod, const Recipe *recipe)
{
    const Pod *old = life->pod;
    life->pod = (const Pod *)object_new(KIND_POD, pod);
    pod_unref(old);
    recipe_unref(life->recipe);
    life->recipe = recipe;
    life->deletion_grace =
        recipe_seconds(value_at(pod, "metadata.deletionGracePeriodSeconds"), recipe->grace / INSTANT_SECOND);
    read_gates(life, pod);
}

Life *life_new(const Value *pod, const Backoff *backoff, Instant now)
{
    const Recipe *recipe = recipe_new(value_get(pod, "spec"));
    Life *life = g_malloc0(sizeof *life + recipe->containers.n * sizeof *life->containers);
    life->backoff = backoff;
    read_pod(life, pod, recipe);
    life_adopt(life, value_get(pod, "status"), now);
    return life;
}

void life_free(Life *life)
{
    for (size_t i = 0; i < life->recipe->containers.n; i++)
        container_clear(&life->containers[i]);
    Symbol symbols[] = {life->closed_gates, life->ip, life->host_ip, life->reason, life->message};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        symbol_unref(symbols[i]);
    fittings_free(life);
    recipe_unref(life->recipe);
    pod_unref(life->pod);
    g_free(life);
}

bool life_update(Life *life, const Value *pod)
{
    const Recipe *recipe = recipe_new(value_get(pod, "spec"));
    if (recipe->containers.n != life->recipe->containers.n) {
        recipe_unref(recipe);
        return false;
    }
    read_pod(life, pod, recipe);
    fittings_update(life, pod);
    return life_is_over(life) || !pod_is_finished(life->pod);
}

const Pod *life_pod(const Life *life)
{
    return life->pod;
}

const Recipe *life_recipe(const Life *life)
{
    return life->recipe;
}

bool life_is_over(const Life *life)
{
    return life->end != PHASE_PENDING;
}

bool life_is_ending(const Life *life)
{
    return life->kill_at || life_is_over(life);
}

bool life_awaits_removal(const Life *life)
{
    return life_is_over(life) && life->pod->meta.deleted && life->deletion_grace > 0;
}

bool life_awaits_admission(const Life *life)
{
    return !life->started && !life_is_over(life) && !life->pod->meta.deleted;
}

void life_await_recount(Life *life)
{
    life->awaits_recount = true;
}

bool life_is_undecided(const Life *life)
{
    return life_awaits_admission(life) || life->awaits_recount;
}

void life_admit(Life *life, Instant now)
{
    life->started = now;
}

void life_refuse(Life *life, const char *reason, const char *message, Turn *turn)
{
    life->end = PHASE_FAILED;
    text_keep(&life->reason, reason);
    text_keep(&life->message, arena_printf(turn->arena, "Pod was rejected: %s", message));
    life_notice(life, NULL, turn, true, reason, "%s", message);
}

static bool every_main(const Life *life, bool (*holds)(const Container *container))
{
    for (size_t i = life->recipe->n_init; i < life->recipe->containers.n; i++) {
        if (!holds(&life->containers[i]))
            return false;
    }
    return true;
}

static bool has_run(const Container *container)
{
    return (container->stage == STAGE_POST_START ? container->previous : container->run).started;
}

bool life_has_run_from(const Life *life, size_t first)
{
    for (size_t i = first; i < life->recipe->containers.n; i++) {
        if (life->containers[i].run.started)
            return true;
    }
    return false;
}

bool life_was_initialized(const Life *life)
{
    return life->n_initialized == life->recipe->n_init || life_has_run_from(life, life->recipe->n_init);
}

Phase life_phase(const Life *life)
{
    return life_is_over(life) ? life->end : every_main(life, has_run) ? PHASE_RUNNING : PHASE_PENDING;
}

void life_hear(Life *life, const News *news, Turn *turn)
{
    if (news->kind == NEWS_RECOUNT) {
        life_recount(life, news->recount, turn->now);
    } else if (life_is_over(life)) {
        return;
    } else if (news->kind == NEWS_SANDBOX || news->kind == NEWS_SANDBOX_LOST) {
        sandbox_hear(life, news, turn);
    } else if (news->kind == NEWS_WARNING) {
        life_notice(life, NULL, turn, true, news->reason, "%s", news->message);
    } else if (news->kind == NEWS_CHANGED || news->kind == NEWS_SUPPLIED) {
        life->sandbox_due = INSTANT_UNSET;
        for (size_t i = 0; i < life->recipe->containers.n; i++)
            container_hear(life, &life->containers[i], news, turn);
    } else {
        container_hear(life, &life->containers[news->container], news, turn);
    }
}

static bool has_done_its_part(const Life *life, const Container *container)
{
    if (container_recipe(life, container)->role == ROLE_SIDECAR)
        return container_has_started(container);
    return container_has_succeeded(container) && !container->must_restart;
}

/* Whether it got any further. */
static bool advance_initialization(Life *life)
{
    size_t n_before = life->n_initialized;
    while (life->n_initialized < life->recipe->n_init &&
           has_done_its_part(life, &life->containers[life->n_initialized]))
        life->n_initialized++;
    return life->n_initialized > n_before;
}

/* An init container has failed for good, or every main one has ended. Sidecars do not keep a pod alive. */
static bool has_run_its_course(const Life *life)
{
    if (life->n_initialized < life->recipe->n_init)
        return container_has_ended(life, &life->containers[life->n_initialized]);
    for (size_t i = life->recipe->n_init; i < life->recipe->containers.n; i++) {
        if (!container_has_ended(life, &life->containers[i]))
            return false;
    }
    return true;
}

static void end_within(Life *life, Duration grace, Instant now)
{
    life->kill_at = MIN(life->kill_at ?: INSTANT_NEVER, now + grace);
}

void life_evict(Life *life, const NodeEviction *eviction, Turn *turn)
{
    if (life_is_over(life) || !life->started)
        return;
    end_within(life, MIN(life->recipe->grace, eviction->longest_grace), turn->now);
    if (life->reason)
        return;
    text_keep(&life->reason, REASON_EVICTED);
    text_keep(&life->message, eviction->message);
    life->is_disrupted = eviction->is_disruption;
    life_notice(life, NULL, turn, true, life->reason, "%s", eviction->message);
}

static void decide_whether_to_end(Life *life, Turn *turn)
{
    const Recipe *recipe = life->recipe;
    if (life->pod->meta.deleted) {
        life->started = life->started ?: turn->now;
        end_within(life, life->deletion_grace, turn->now);
    } else if (life->kill_at) {
        return;
    } else if (has_run_its_course(life) || sandbox_is_beyond_repair(life)) {
        end_within(life, recipe->grace, turn->now);
    } else if (recipe->deadline && turn_has_reached(turn, life->started + recipe->deadline)) {
        text_keep(&life->reason, "DeadlineExceeded");
        text_keep(&life->message, "Pod was active on the node longer than the specified deadline");
        life_notice(life, NULL, turn, false, life->reason, "%s", life->message);
        end_within(life, recipe->grace, turn->now);
    }
}

static void stop_sandbox(Life *life, Turn *turn)
{
    life_order(life, NULL, turn,
               (Order){ORDER_STOP_SANDBOX, .frees_disk = g_strcmp0(life->reason, REASON_EVICTED) == 0});
    life->sandbox = SANDBOX_NONE;
}

/* From the last container to the first, since a sidecar waits for those after it. */
static void decide_ending(Life *life, Turn *turn)
{
    bool is_any_left = false;
    for (size_t i = life->recipe->containers.n; i-- > 0;) {
        Container *container = &life->containers[i];
        if (container_runs(container))
            container_stop(life, container, STOP_POD_ENDS, life->kill_at, turn);
        container_decide(life, container, turn);
        is_any_left |= container->stage != STAGE_IDLE;
    }
    if (is_any_left)
        return;
    stop_sandbox(life, turn);
    life->end = !life->reason && every_main(life, container_has_succeeded) ? PHASE_SUCCEEDED : PHASE_FAILED;
}

static void decide_living(Life *life, Turn *turn)
{
    sandbox_decide(life, turn);
    if (life->sandbox != SANDBOX_READY)
        return;
    size_t n_due = life->n_initialized < life->recipe->n_init ? life->n_initialized + 1 : life->recipe->containers.n;
    for (size_t i = 0; i < n_due; i++)
        container_decide(life, &life->containers[i], turn);
}

void life_decide(Life *life, Turn *turn)
{
    turn->wake = INSTANT_NEVER;
    if (life_is_undecided(life))
        return;
    if (life_is_over(life)) {
        if (life->sandbox != SANDBOX_NONE)
            stop_sandbox(life, turn);
        return;
    }
    /* A sidecar may count as started by what is decided here, with no news to call for another turn. */
    advance_initialization(life);
    do {
        decide_whether_to_end(life, turn);
        (life->kill_at ? decide_ending : decide_living)(life, turn);
    } while (!life->kill_at && advance_initialization(life));
}
