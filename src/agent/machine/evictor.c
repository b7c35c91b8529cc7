#include "agent/machine/evictor.h"

#include <inttypes.h>
#include <unistd.h>

#include "agent/machine/hardware.h"
#include "agent/machine/victims.h"
#include "agent/node_rules.h"
#include "agent/setup/setup.h"
#include "net/log.h"

/* Levels are cheap to read, and memory can go fast. */
static const Duration longest_tick = INSTANT_SECOND;
/* For the last victim to give back what it holds, before the next is chosen. */
static const Duration release_limit = 30 * INSTANT_SECOND;
static const Duration hard_grace = INSTANT_SECOND;
/* Of housekeeping intervals between two looks at the images: five minutes, as a rule. */
enum { INTERVALS_PER_SWEEP = 30 };

struct Evictor {
    EvictorOptions options;
    Timer *tick;
    ImageSweeper *sweeper;
    Pressure pressure;
    Levels levels;
    Shortage shortage;
    bool has_begun;

    /* One job is under way at a time. */
    bool is_sweeping;
    int64_t wanted; /* Of a routine sweep. */
    Metering *metering;
    Shortage metered; /* What the metering is for, unless it is for limits. */
    Symbol victim;    /* The uid of the last, or NULL. */
    Duration awaits_until;

    Duration next_relief, next_limits, next_sweep; /* Uptimes. */
};

static void tell(const Evictor *evictor, const char *reason, const char *note)
{
    node_tell(evictor->options.recorder, evictor->options.site.node_name, NULL, true, reason, note);
}

static void observe(Evictor *evictor)
{
    const EvictorOptions *options = &evictor->options;
    NodeConditions before = evictor->pressure.conditions;
    evictor->levels = hardware_levels(
        &(LevelSources){options->site.root_dir, checkup_facts(options->checkup)->image_dir, options->pod_cgroup});
    evictor->shortage = pressure_observe(&evictor->pressure, &options->pressure, &evictor->levels, loop_uptime());
    if (evictor->pressure.conditions == before)
        return;
    agent_set_pressures(options->agent, evictor->pressure.conditions);
    options->on_change(options->context);
}

/* Evicting. */

static void evict(Evictor *evictor, const Pod *pod, const NodeEviction *eviction)
{
    log_warning("evicting a pod", "namespace", pod->meta.namespace, "pod", pod->meta.name, "cause", eviction->message);
    agent_evict(evictor->options.agent, pod->meta.uid, eviction);
    symbol_assign(&evictor->victim, pod->meta.uid);
    evictor->awaits_until = loop_uptime() + eviction->longest_grace + release_limit;
    evictor->next_relief = 0;
}

static bool victim_holds_on(const Evictor *evictor)
{
    g_auto(Arena) arena = {0};
    ActivePods pods = agent_active_pods(evictor->options.agent, &arena);
    SPAN_EACH (pod, pods) {
        if ((*pod)->meta.uid == evictor->victim)
            return true;
    }
    g_autofree char *folder = setup_empty_dirs_folder(evictor->options.site.root_dir, evictor->victim);
    g_autoptr(GDir) volumes = g_dir_open(folder, 0, NULL);
    return volumes && g_dir_read_name(volumes);
}

/* It waits one tick more, in which the runtime removes the victim's containers. */
static bool awaits_victim(Evictor *evictor)
{
    if (!evictor->awaits_until)
        return false;
    /* A hard threshold does not wait out the grace that a soft one gave, and may choose the same pod again. */
    if (evictor->shortage.is_hard && evictor->awaits_until > loop_uptime() + hard_grace + release_limit) {
        g_clear_pointer(&evictor->victim, symbol_unref);
        evictor->awaits_until = 0;
        return false;
    }
    if (loop_uptime() >= evictor->awaits_until || !victim_holds_on(evictor))
        evictor->awaits_until = 0;
    return true;
}

static bool evict_for_limits(Evictor *evictor, PodUses uses)
{
    g_auto(Arena) arena = {0};
    bool has_evicted = false;
    SPAN_EACH (use, uses) {
        const char *message = victim_broken_limit(&arena, use);
        if (message)
            evict(evictor, use->pod, &(NodeEviction){message, hard_grace});
        has_evicted |= message != NULL;
    }
    return has_evicted;
}

static void evict_for_shortage(Evictor *evictor, PodUses uses)
{
    const Shortage *shortage = &evictor->shortage;
    observe(evictor);
    if (!shortage->exists || shortage->scarcity != evictor->metered.scarcity) {
        evictor->next_relief = 0;
        return;
    }
    const PodUse *victim = victim_choose(uses, shortage->scarcity);
    if (!victim)
        return;
    g_auto(Arena) arena = {0};
    Duration grace = shortage->is_hard ? hard_grace : evictor->options.pressure.longest_grace;
    evict(evictor, victim->pod, &(NodeEviction){victim_message(&arena, victim, shortage), grace, true});
}

static void on_metering(void *context, const PodUses *uses)
{
    Evictor *evictor = context;
    if (uses && !evict_for_limits(evictor, *uses) && evictor->metered.exists)
        evict_for_shortage(evictor, *uses);
    g_clear_pointer(&evictor->metering, metering_free);
}

/* With no shortage it is for the pods' own limits. The last victim is left out, should it be unable to stop. */
static void start_metering(Evictor *evictor, Shortage shortage)
{
    static const MeteringExtent extents[] = {
        [SCARCE_BYTES] = METERING_DISK, [SCARCE_INODES] = METERING_DISK, [SCARCE_PIDS] = METERING_PROCESSES};
    g_auto(Arena) arena = {0};
    ActivePods all = agent_active_pods(evictor->options.agent, &arena), chosen = {0};
    SPAN_EACH (pod, all) {
        if ((*pod)->meta.uid != evictor->victim && (shortage.exists || victim_has_storage_limit(*pod)))
            span_append(&arena, chosen, *pod);
    }
    evictor->metered = shortage;
    if (chosen.n > 0)
        evictor->metering =
            metering_start(&evictor->options.site, chosen, shortage.exists ? extents[shortage.scarcity] : METERING_DISK,
                           on_metering, evictor);
}

/* Removing images. */

static void sweep(Evictor *evictor, int64_t wanted, SweepHandler *on_done)
{
    evictor->is_sweeping = true;
    image_sweep(evictor->sweeper, wanted, checkup_facts(evictor->options.checkup)->sandbox_image, on_done, evictor);
}

static void on_swept_for_relief(void *context, int64_t freed)
{
    Evictor *evictor = context;
    evictor->is_sweeping = false;
    observe(evictor);
    /* The runtime gives the room back a moment after it has removed an image, so the next tick looks again. */
    if (freed > 0)
        evictor->next_relief = 0;
    else if (evictor->shortage.exists)
        start_metering(evictor, evictor->shortage);
}

static void on_swept_by_routine(void *context, int64_t freed)
{
    Evictor *evictor = context;
    evictor->is_sweeping = false;
    if (freed >= evictor->wanted)
        return;
    g_autofree char *note = g_strdup_printf("Failed to garbage collect required amount of images. Attempted to free "
                                            "%" PRId64 " bytes, but only found %" PRId64 " bytes eligible to free.",
                                            evictor->wanted, freed);
    tell(evictor, "FreeDiskSpaceFailed", note);
}

static void sweep_by_routine(Evictor *evictor)
{
    const ImageRules *rules = &evictor->options.images;
    Level disk = evictor->levels.of[SIGNAL_IMAGE_BYTES];
    bool is_full = disk.capacity > 0 && rules->high_percent < 100 &&
                   100 - disk.available * 100 / disk.capacity >= rules->high_percent;
    evictor->wanted = is_full ? disk.capacity * (100 - rules->low_percent) / 100 - disk.available : 0;
    sweep(evictor, evictor->wanted, on_swept_by_routine);
}

/* Choosing the next job. */

static void relieve(Evictor *evictor)
{
    Scarcity scarcity = evictor->shortage.scarcity;
    g_autofree char *note = g_strconcat("Attempting to reclaim ", scarcity_name(scarcity), NULL);
    tell(evictor, "EvictionThresholdMet", note);
    if (scarcity == SCARCE_BYTES || scarcity == SCARCE_INODES)
        sweep(evictor, INT64_MAX, on_swept_for_relief);
    else
        start_metering(evictor, evictor->shortage);
}

static bool is_due(Duration *next, Duration period)
{
    Duration now = loop_uptime();
    if (now < *next)
        return false;
    *next = now + period;
    return true;
}

static void on_tick(void *context)
{
    Evictor *evictor = context;
    Duration interval = evictor->options.housekeeping;
    timer_start(evictor->tick, MIN(interval, longest_tick));
    observe(evictor);
    if (!evictor->has_begun || evictor->is_sweeping || evictor->metering || awaits_victim(evictor))
        return;
    /* Relief that finds no victim rests longer than a tick, which leaves the other jobs their turns. */
    if (evictor->shortage.exists && is_due(&evictor->next_relief, interval + longest_tick))
        relieve(evictor);
    else if (is_due(&evictor->next_sweep, INTERVALS_PER_SWEEP * interval))
        sweep_by_routine(evictor);
    else if (is_due(&evictor->next_limits, interval))
        start_metering(evictor, (Shortage){0});
}

Evictor *evictor_new(const EvictorOptions *options)
{
    Evictor *evictor = g_new(Evictor, 1);
    *evictor = (Evictor){*options, timer_new(options->site.loop, on_tick, evictor),
                         image_sweeper_new(options->site.runtime, options->agent, options->images.least_age)};
    on_tick(evictor);
    return evictor;
}

void evictor_free(Evictor *evictor)
{
    if (!evictor)
        return;
    metering_free(evictor->metering);
    image_sweeper_free(evictor->sweeper);
    timer_free(evictor->tick);
    symbol_unref(evictor->victim);
    g_free(evictor);
}

void evictor_begin(Evictor *evictor)
{
    evictor->has_begun = true;
}

NodeConditions evictor_conditions(const Evictor *evictor)
{
    return evictor->pressure.conditions;
}
