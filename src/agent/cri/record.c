/* What a container's status and files say of one run. */
#include <stdlib.h>

#include "agent/cri/state.h"

enum { NANOSECONDS_PER_INSTANT = 1000 };

static const char *last_words(const CriSlot *container, const Runtime__V1__ContainerStatus *status, int32_t restarts,
                              Arena *arena)
{
    const ContainerRecipe *recipe = cri_container_recipe(container);
    const char *words = pod_setup_termination_message(container->pod->setup, recipe->name, (uint32_t)restarts, arena);
    bool falls_back = value_text_is(value_get(recipe->spec, "terminationMessagePolicy"), "FallbackToLogsOnError");
    if (!*words && falls_back && status->exit_code != 0)
        words = cri_log_ending(status->log_path, arena);
    char *text = g_utf8_make_valid(words, -1);
    arena_defer(arena, g_free, text);
    return arena_printf(arena, "%s%s%s", status->message, *status->message && *text ? ": " : "", text);
}

RunRecord cri_record(const CriSlot *container, const Runtime__V1__ContainerStatus *status, Arena *arena)
{
    RunRecord record = {
        .id = arena_printf(arena, "%s%s", container->pod->cri->scheme, status->id),
        .image_id = arena_strdup(arena, status->image_ref),
        .image = arena_strdup(arena, cri_label(status->labels, status->n_labels, LABEL_IMAGE)),
        .started = status->started_at / NANOSECONDS_PER_INSTANT,
        .restarts = (int32_t)strtol(cri_label(status->labels, status->n_labels, LABEL_RESTARTS), NULL, 10),
        .is_running = status->state != RUNTIME__V1__CONTAINER_STATE__CONTAINER_EXITED,
    };
    if (record.is_running)
        return record;
    record.finished = status->finished_at / NANOSECONDS_PER_INSTANT;
    record.exit_code = status->exit_code;
    record.reason = *status->reason ? arena_strdup(arena, status->reason) : NULL;
    record.message = last_words(container, status, record.restarts, arena);
    return record;
}
