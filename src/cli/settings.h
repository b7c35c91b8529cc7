/* Flags that a command declares in a table of its own, and reads by name. */
#pragma once
#include "base/instant.h"
#include "base/span.h"

typedef enum { SETTING_TEXT, SETTING_SWITCH, SETTING_NUMBER, SETTING_DURATION } SettingType;

/* A table ends with a zeroed one. */
typedef struct {
    const char *name;
    const char *value; /* What the help calls it; NULL for a switch. */
    const char *help;  /* NULL for a flag that the help leaves out. */
    SettingType type;
    int32_t least; /* Of a number. */
    int64_t most;
    char letter;
    const char *const *choices; /* What a shell offers for its value. */
} Setting;

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const Setting *setting;
    const char *text;
    int64_t number; /* A switch's and a duration's too. */
} GivenSetting;
typedef SPAN(GivenSetting) Settings;
typedef SPAN(const char *) SettingList;

/* Checks text, which is NULL for a bare switch, and borrows it. */
bool settings_add(Arena *arena, Settings *settings, const Setting *setting, const char *text, GError **error);

/* The last that was given counts. */
bool settings_have(Settings settings, const char *name);
const char *settings_text(Settings settings, const char *name, const char *fallback);
int64_t settings_number(Settings settings, const char *name, int64_t fallback); /* Or a duration. */
bool settings_switch(Settings settings, const char *name, bool fallback);

/* All that were given, split at commas. */
SettingList settings_list(Settings settings, const char *name, Arena *arena);

/* The text of the file that a flag names. Leaves *text alone if it names none. */
bool settings_read_file(Settings settings, const char *name, Arena *arena, const char **text, GError **error);

/* text is NULL for the bare flag. */
bool switch_parse(bool *place, const char *name, const char *text, GError **error);
