#include "support/scene.h"

#include "doc/reader.h"
#include "plan/intake.h"

static ssize_t read_text(void *context, char *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
    const char **rest = context;
    size = strnlen(*rest, size);
    memcpy(buffer, *rest, size);
    *rest += size;
    return (ssize_t)size;
}

Scene *scene_new(const char *input, bool scheduler_only)
{
    Scene *scene = g_new0(Scene, 1);
    g_auto(Faults) faults = {0};
    g_autoptr(Intake) intake = intake_new(&(IntakeOptions){.namespace = "default"}, &faults);
    const char *rest = arena_printf(&scene->arena, "# Input" NODE("n1", "a", "") NODE("n2", "b", "") "%s", input);
    reader_read((ByteSource){read_text, &rest}, intake_add, intake, &faults);
    Catalog *catalog = intake_finish(intake);
    SPAN_EACH (fault, faults.errors)
        fail_msg("line %u: %s: %s", fault->line, fault->field, fault->message);
    scene->config = scheduler_config_new(NULL, &faults);
    scene->world = world_new(catalog, &(WorldOptions){scene->config, intake_now(intake), 1, scheduler_only});
    return scene;
}

void scene_free(Scene *scene)
{
    arena_clear(&scene->arena);
    world_free(scene->world);
    scheduler_config_free(scene->config);
    g_free(scene);
}

const Outcome *scene_settle(Scene *scene)
{
    world_settle(scene->world);
    const Outcome *outcome = outcome_new(scene->world, &scene->arena, NULL);
    assert_non_null(outcome);
    return outcome;
}

const char *scene_removals(Scene *scene, const Outcome *outcome)
{
    const char *text = "";
    SPAN_EACH (removal, outcome->removed)
        text = arena_printf(&scene->arena, "%s%s%s@%d%s", text, *text ? " " : "", removal->cause,
                            (int)removal->after_seconds, removal->replaced ? "" : "!");
    return text;
}

void assert_noted(const Outcome *outcome, const char *text, bool is_bad_news)
{
    SPAN_EACH (note, outcome->notes) {
        if (strstr(note->message, text) && note->is_bad_news == is_bad_news)
            return;
    }
    fail_msg("no note says \"%s\"", text);
}
