/* A `--do` command: parsed, carried out on a small cluster, and undone. */
#include "fuzz.h"
#include "plan/step.h"
#include "support/scene.h"

/* A number with more digits asks for a cluster that takes seconds to settle. */
static bool asks_for_much(const char *text)
{
    for (; *text; text++) {
        if (strspn(text, G_CSET_DIGITS) > 2)
            return true;
    }
    return false;
}

void fuzz(Arena *arena, Bytes text)
{
    static Scene *scene;
    if (!scene) {
        scene = scene_new(WORKLOAD("Deployment", "replicas: 2", ASKS("1")) WORKLOAD("DaemonSet", "", ASKS("0"))
                              POD("name: p", ASKS("1"), ""),
                          false);
        world_settle(scene->world);
    }
    g_autoptr(GError) error = NULL;
    const Step *step = step_parse(arena, text.data, NULL, &error);
    expect_result_or_error(step, &error);
    if (!step || asks_for_much(text.data))
        return;
    world_mark(scene->world);
    expect_result_or_error(step_run(scene->world, step, NULL, &error) ? step : NULL, &error);
    world_undo(scene->world);
}
