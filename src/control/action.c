#include "control/action.h"

const char *tidings_note(Arena *arena, const Tidings *tidings, const char *name, const char *error)
{
    g_autoptr(GString) note = g_string_new(tidings->note);
    g_string_replace(note, "{name}", name, 0);
    g_string_replace(note, "{error}", error, 0);
    return arena_strdup(arena, note->str);
}
