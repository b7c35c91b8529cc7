#include "cli/flags/eviction.h"

#include "base/error.h"

const Setting eviction_settings[] = {
    {"eviction-hard", "LIST",
     "Evict pods at once below these (default: memory.available<100Mi, nodefs.available<10%, nodefs.inodesFree<5%, "
     "imagefs.available<15%, imagefs.inodesFree<5%)."},
    {"eviction-soft", "LIST", "Evict pods below these, once that has lasted."},
    {"eviction-soft-grace-period", "LIST", "How long it has to last: memory.available=1m30s,..."},
    {"eviction-max-pod-grace-period", "SECONDS", "The most that such a pod gets to stop; negative for all its own.",
     SETTING_NUMBER, INT32_MIN, INT32_MAX},
    {"eviction-minimum-reclaim", "LIST", "Go on until this much more is free: nodefs.available=1Gi,..."},
    {"eviction-pressure-transition-period", "TIME", "How long a condition outlasts its pressure (default: 5m)."},
    {"housekeeping-interval", "TIME", "How often pods' use of disk is held to their limits (default: 10s).",
     SETTING_DURATION},
    {"image-gc-high-threshold", "PERCENT", "Remove unused images from this use of their disk on (default: 85).",
     SETTING_NUMBER, 0, 100},
    {"image-gc-low-threshold", "PERCENT", "Down to this use (default: 80).", SETTING_NUMBER, 0, 100},
    {"minimum-image-ttl-duration", "TIME", "But none that is newer than this (default: 2m)."},
    {0},
};

static const char *usual_hard[] = {"memory.available<100Mi", "nodefs.available<10%", "nodefs.inodesFree<5%",
                                   "imagefs.available<15%", "imagefs.inodesFree<5%"};

/* Reads what follows the signal's name and the sign. */
typedef bool RuleReader(const char *text, SignalRules *rules);

static bool read_hard(const char *text, SignalRules *rules)
{
    return threshold_parse(text, &rules->hard);
}

static bool read_soft(const char *text, SignalRules *rules)
{
    return threshold_parse(text, &rules->soft);
}

static bool read_reclaim(const char *text, SignalRules *rules)
{
    return threshold_parse(text, &rules->reclaim);
}

static bool read_grace(const char *text, SignalRules *rules)
{
    return duration_parse(text, &rules->grace) && rules->grace >= 0;
}

typedef struct {
    const char *flag, *sign, *example;
    RuleReader *read;
} RuleList;

static bool read_rules(const RuleList *list, SettingList items, PressureRules *rules, GError **error)
{
    SPAN_EACH (item, items) {
        g_auto(GStrv) parts = g_strsplit(*item, list->sign, 2);
        bool is_pair = g_strv_length(parts) == 2;
        Signal signal = is_pair ? signal_named(g_strstrip(parts[0])) : SIGNAL_COUNT;
        if (is_pair && signal == SIGNAL_COUNT)
            return error_set(error, BERTH_ERROR_USAGE,
                             "--%s cannot take \"%s\": a signal is memory.available, nodefs.available, "
                             "nodefs.inodesFree, imagefs.available, imagefs.inodesFree or pid.available",
                             list->flag, *item);
        if (!is_pair || !list->read(g_strstrip(parts[1]), &rules->of[signal]))
            return error_set(error, BERTH_ERROR_USAGE, "--%s cannot take \"%s\": it must be like memory.available%s%s",
                             list->flag, *item, list->sign, list->example);
    }
    return true;
}

static bool read_thresholds(Settings settings, Arena *arena, PressureRules *rules, GError **error)
{
    static const RuleList lists[] = {
        {"eviction-hard", "<", "100Mi or nodefs.available<10%", read_hard},
        {"eviction-soft", "<", "100Mi or nodefs.available<10%", read_soft},
        {"eviction-minimum-reclaim", "=", "100Mi", read_reclaim},
        {"eviction-soft-grace-period", "=", "1m30s", read_grace},
    };
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        rules->of[signal].grace = -1;
    if (!settings_have(settings, "eviction-hard"))
        read_rules(&lists[0], (SettingList){usual_hard, G_N_ELEMENTS(usual_hard)}, rules, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (!read_rules(&lists[i], settings_list(settings, lists[i].flag, arena), rules, error))
            return false;
    }
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (threshold_is_set(rules->of[signal].soft) && rules->of[signal].grace < 0)
            return error_set(error, BERTH_ERROR_USAGE,
                             "each signal of --eviction-soft needs an --eviction-soft-grace-period");
    }
    return true;
}

/* Unlike a SETTING_DURATION, it may be zero. */
static bool read_delay(Settings settings, const char *flag, const char *usual, Duration *delay, GError **error)
{
    const char *text = settings_text(settings, flag, usual);
    return (duration_parse(text, delay) && *delay >= 0) ||
           error_set(error, BERTH_ERROR_USAGE, "--%s takes a duration such as 90s or 5m, not \"%s\"", flag, text);
}

bool eviction_settings_read(Settings settings, Arena *arena, MachineOptions *options, GError **error)
{
    int64_t grace = settings_number(settings, "eviction-max-pod-grace-period", 0);
    options->pressure = (PressureRules){.longest_grace = (grace < 0 ? INT32_MAX : grace) * INSTANT_SECOND};
    options->housekeeping = settings_number(settings, "housekeeping-interval", 10 * INSTANT_SECOND);
    ImageRules *images = &options->images;
    images->high_percent = (int)settings_number(settings, "image-gc-high-threshold", 85);
    images->low_percent = (int)settings_number(settings, "image-gc-low-threshold", 80);
    if (images->low_percent > images->high_percent)
        return error_set(error, BERTH_ERROR_USAGE,
                         "--image-gc-low-threshold, %d, is above --image-gc-high-threshold, %d", images->low_percent,
                         images->high_percent);
    return read_thresholds(settings, arena, &options->pressure, error) &&
           read_delay(settings, "eviction-pressure-transition-period", "5m", &options->pressure.transition, error) &&
           read_delay(settings, "minimum-image-ttl-duration", "2m", &images->least_age, error);
}
