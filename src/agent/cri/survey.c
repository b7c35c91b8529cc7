/* Lists all that the runtime has of this node, every few seconds and on demand. A list may be stale when it comes, so
 * a pod that it contradicts only asks for its own status. */
#include "agent/cri/state.h"
#include "net/log.h"

static const Duration period = 2 * INSTANT_SECOND, period_while_down = INSTANT_SECOND / 4;

typedef struct Survey {
    Cri *cri;
    Timer *timer;
    Duration due; /* Of the next one, by the loop's uptime. */
    GrpcCall *call;
    bool is_failing;
    GHashTable *sightings; /* From a pod's uid. Both are in the arena. */
    Arena arena;
} Survey;

void cri_survey_within(Survey *survey, Duration delay)
{
    Duration now = loop_uptime();
    survey->due = MIN(survey->due, now + delay);
    if (!survey->call)
        timer_start(survey->timer, MAX(survey->due - now, 0));
}

static void finish(Survey *survey, Duration next)
{
    g_hash_table_remove_all(survey->sightings);
    arena_clear(&survey->arena);
    cri_survey_within(survey, next);
}

static bool has_answer(Survey *survey, const GrpcResult *result)
{
    survey->call = NULL;
    if (result->code == GRPC_OK)
        return true;
    if (!survey->is_failing)
        log_warning("cannot list the runtime's containers; trying again", "error", result->message);
    survey->is_failing = true;
    finish(survey, period_while_down);
    return false;
}

static bool is_seen_live(Sightings sightings, const char *id)
{
    SPAN_EACH (sighting, sightings) {
        if (g_str_equal(sighting->id, id))
            return sighting->is_live;
    }
    return false;
}

static void review_living(CriPod *pod, Sightings sightings)
{
    if (pod->state == BOX_LIVE && (!is_seen_live(sightings, pod->id) || cri_sandbox_is_stranded(pod)))
        cri_sandbox_inspect(pod);
    CRI_SLOT_EACH (container, pod) {
        if (container->step == RUN_LIVE && !is_seen_live(sightings, container->last.id))
            cri_container_inspect(container);
    }
    cri_pod_advance(pod);
}

static void review(CriPod *pod, Sightings sightings)
{
    if (!pod->is_recounted) {
        cri_census_begin(pod, sightings);
    } else if (!pod->on_news && !pod->frees_disk) {
        cri_sandbox_wind_up(pod, true);
    } else if (!pod->on_news && pod->wish == WISH_NONE && sightings.n == 0) {
        cri_pod_free(pod, true);
    } else {
        review_living(pod, sightings);
        cri_sweep_pod(pod->cri, pod, sightings);
    }
}

static void sweep_strangers(Survey *survey)
{
    Cri *cri = survey->cri;
    bool has_strangers = false;
    GHashTableIter each;
    void *uid, *sightings;
    for (g_hash_table_iter_init(&each, survey->sightings); g_hash_table_iter_next(&each, &uid, &sightings);) {
        if (!g_hash_table_contains(cri->pods, uid)) {
            cri_sweep_pod(cri, NULL, *(Sightings *)sightings);
            has_strangers = true;
        }
    }
    if (cri->may_have_stray_files && !has_strangers)
        setup_sweep(cri->setup);
    cri->may_have_stray_files = has_strangers;
}

static void conclude(Survey *survey)
{
    Cri *cri = survey->cri;
    if (survey->is_failing)
        log_info("the runtime lists its containers again");
    survey->is_failing = false;
    g_autoptr(GList) pods = g_hash_table_get_values(cri->pods);
    for (const GList *link = pods; link; link = link->next) {
        CriPod *pod = link->data;
        const Sightings *sightings = g_hash_table_lookup(survey->sightings, pod->uid);
        review(pod, sightings ? *sightings : (Sightings){0});
    }
    if (cri->is_sweeping)
        sweep_strangers(survey);
    finish(survey, period);
}

/* The label is checked here too, since all else rests on it and a runtime might ignore the filter. */
static void note(Survey *survey, Runtime__V1__KeyValue *const *labels, size_t n_labels, Sighting sighting)
{
    Arena *arena = &survey->arena;
    if (!g_str_equal(cri_label(labels, n_labels, CRI_LABEL_NODE), survey->cri->node_name))
        return;
    const char *uid = cri_label(labels, n_labels, CRI_LABEL_POD_UID);
    Sightings *sightings = g_hash_table_lookup(survey->sightings, uid);
    if (!sightings) {
        sightings = arena_new(arena, Sightings, 1);
        g_hash_table_insert(survey->sightings, arena_strdup(arena, uid), sightings);
    }
    sighting.id = arena_strdup(arena, sighting.id);
    sighting.sandbox_id = arena_strdup(arena, sighting.sandbox_id);
    sighting.name = sighting.name ? arena_strdup(arena, sighting.name) : NULL;
    span_append(arena, *sightings, sighting);
}

static void on_containers(void *survey, const GrpcResult *result)
{
    if (!has_answer(survey, result))
        return;
    const Runtime__V1__ListContainersResponse *list = result->answer;
    for (size_t i = 0; i < list->n_containers; i++) {
        const Runtime__V1__Container *item = list->containers[i];
        if (item->metadata)
            note(survey, item->labels, item->n_labels,
                 (Sighting){item->id, item->pod_sandbox_id, item->metadata->name, item->metadata->attempt,
                            .is_live = item->state == RUNTIME__V1__CONTAINER_STATE__CONTAINER_RUNNING,
                            .is_unstarted = item->state == RUNTIME__V1__CONTAINER_STATE__CONTAINER_CREATED});
    }
    conclude(survey);
}

static void list_containers(Survey *survey)
{
    Runtime__V1__ContainerFilter filter = RUNTIME__V1__CONTAINER_FILTER__INIT;
    Runtime__V1__ListContainersRequest request = RUNTIME__V1__LIST_CONTAINERS_REQUEST__INIT;
    request.filter = &filter;
    cri_add_label(&survey->arena, &filter.label_selector, &filter.n_label_selector, CRI_LABEL_NODE,
                  survey->cri->node_name);
    survey->call = cri_call(survey->cri, CRI_RUNTIME("ListContainers"), &request,
                            &runtime__v1__list_containers_response__descriptor, on_containers, survey);
}

static void on_sandboxes(void *survey, const GrpcResult *result)
{
    if (!has_answer(survey, result))
        return;
    const Runtime__V1__ListPodSandboxResponse *list = result->answer;
    for (size_t i = 0; i < list->n_items; i++) {
        const Runtime__V1__PodSandbox *item = list->items[i];
        if (item->metadata)
            note(survey, item->labels, item->n_labels,
                 (Sighting){item->id, item->id, NULL, item->metadata->attempt,
                            .is_live = item->state == RUNTIME__V1__POD_SANDBOX_STATE__SANDBOX_READY});
    }
    list_containers(survey);
}

static void list_sandboxes(Survey *survey)
{
    Runtime__V1__PodSandboxFilter filter = RUNTIME__V1__POD_SANDBOX_FILTER__INIT;
    Runtime__V1__ListPodSandboxRequest request = RUNTIME__V1__LIST_POD_SANDBOX_REQUEST__INIT;
    request.filter = &filter;
    cri_add_label(&survey->arena, &filter.label_selector, &filter.n_label_selector, CRI_LABEL_NODE,
                  survey->cri->node_name);
    survey->call = cri_call(survey->cri, CRI_RUNTIME("ListPodSandbox"), &request,
                            &runtime__v1__list_pod_sandbox_response__descriptor, on_sandboxes, survey);
}

static void on_version(void *context, const GrpcResult *result)
{
    Survey *survey = context;
    if (!has_answer(survey, result))
        return;
    const Runtime__V1__VersionResponse *version = result->answer;
    survey->cri->scheme = g_strconcat(version->runtime_name, "://", NULL);
    list_sandboxes(survey);
}

static void begin(void *context)
{
    Survey *survey = context;
    Runtime__V1__Empty request = RUNTIME__V1__EMPTY__INIT;
    survey->due = INSTANT_NEVER;
    if (survey->cri->scheme)
        list_sandboxes(survey);
    else
        survey->call = cri_call(survey->cri, CRI_RUNTIME("Version"), &request,
                                &runtime__v1__version_response__descriptor, on_version, survey);
}

Survey *cri_survey_new(Cri *cri)
{
    Survey *survey = g_new(Survey, 1);
    *survey = (Survey){cri, timer_new(cri->loop, begin, survey), INSTANT_NEVER,
                       .sightings = g_hash_table_new(g_str_hash, g_str_equal)};
    return survey;
}

void cri_survey_free(Survey *survey)
{
    grpc_cancel(survey->call);
    timer_free(survey->timer);
    g_hash_table_unref(survey->sightings);
    arena_clear(&survey->arena);
    g_free(survey);
}
