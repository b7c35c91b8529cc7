#include "cli/settings.h"

#include <inttypes.h>

#include "base/error.h"
#include "net/file.h"

bool switch_parse(bool *place, const char *name, const char *text, GError **error)
{
    *place = !text || g_ascii_strcasecmp(text, "true") == 0 || g_str_equal(text, "1");
    return *place || g_ascii_strcasecmp(text, "false") == 0 || g_str_equal(text, "0") ||
           error_set(error, BERTH_ERROR_USAGE, "--%s takes true or false, not \"%s\"", name, text);
}

static bool parse(const Setting *setting, const char *text, int64_t *number, GError **error)
{
    if (setting->type == SETTING_NUMBER)
        return g_ascii_string_to_signed(text, 10, setting->least, setting->most, number, NULL) ||
               error_set(error, BERTH_ERROR_USAGE,
                         "--%s takes a whole number from %" PRId32 " to %" PRId64 ", not \"%s\"", setting->name,
                         setting->least, setting->most, text);
    if (setting->type == SETTING_DURATION)
        return (duration_parse(text, number) && *number > 0) ||
               error_set(error, BERTH_ERROR_USAGE, "--%s takes a duration above zero, such as 90s or 5m, not \"%s\"",
                         setting->name, text);
    bool is_on = false;
    if (setting->type == SETTING_SWITCH && !switch_parse(&is_on, setting->name, text, error))
        return false;
    *number = is_on;
    return true;
}

bool settings_add(Arena *arena, Settings *settings, const Setting *setting, const char *text, GError **error)
{
    GivenSetting given = {setting, text};
    if (!parse(setting, text, &given.number, error))
        return false;
    span_append(arena, *settings, given);
    return true;
}

static const GivenSetting *find_last(Settings settings, const char *name)
{
    for (size_t i = settings.n; i-- > 0;) {
        if (g_str_equal(settings.items[i].setting->name, name))
            return &settings.items[i];
    }
    return NULL;
}

bool settings_have(Settings settings, const char *name)
{
    return find_last(settings, name);
}

const char *settings_text(Settings settings, const char *name, const char *fallback)
{
    const GivenSetting *given = find_last(settings, name);
    return given ? given->text : fallback;
}

int64_t settings_number(Settings settings, const char *name, int64_t fallback)
{
    const GivenSetting *given = find_last(settings, name);
    return given ? given->number : fallback;
}

bool settings_switch(Settings settings, const char *name, bool fallback)
{
    return settings_number(settings, name, fallback);
}

SettingList settings_list(Settings settings, const char *name, Arena *arena)
{
    SettingList list = {0};
    SPAN_EACH (given, settings) {
        if (!g_str_equal(given->setting->name, name))
            continue;
        g_auto(GStrv) words = g_strsplit(given->text, ",", -1);
        for (char **word = words; *word; word++)
            span_append(arena, list, arena_strdup(arena, *word));
    }
    return list;
}

bool settings_read_file(Settings settings, const char *name, Arena *arena, const char **text, GError **error)
{
    const char *path = settings_text(settings, name, "");
    if (!*path || (*text = file_read(arena, path, error)))
        return true;
    g_prefix_error(error, "--%s: ", name);
    return false;
}
