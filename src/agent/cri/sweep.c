/* Removes the sandboxes and containers that no pod holds. Each survey takes every one of them a step further. */
#include "agent/cri/state.h"

/* Lets the steps of many share a survey. */
static const Duration next_step_delay = INSTANT_SECOND / 10;

typedef struct {
    Cri *cri;
    char *id;
    GrpcCall *call;
} Disposal;

static void disposal_free(void *context)
{
    Disposal *disposal = context;
    grpc_cancel(disposal->call);
    g_free(disposal->id);
    g_free(disposal);
}

GHashTable *cri_sweep_disposals_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, disposal_free);
}

/* NULL if one is under way. */
static Disposal *disposal_new(Cri *cri, const char *id)
{
    if (g_hash_table_contains(cri->disposals, id))
        return NULL;
    Disposal *disposal = g_new(Disposal, 1);
    *disposal = (Disposal){cri, g_strdup(id)};
    g_hash_table_insert(cri->disposals, disposal->id, disposal);
    return disposal;
}

static void on_done(void *context, const GrpcResult *result)
{
    Disposal *disposal = context;
    disposal->call = NULL;
    if (result->code == GRPC_OK)
        cri_survey_within(disposal->cri->survey, next_step_delay);
    else if (result->code != GRPC_NOT_FOUND)
        cri_warn(disposal->cri, "cannot remove a container or sandbox; trying again", disposal->id, result);
    g_hash_table_remove(disposal->cri->disposals, disposal->id);
}

static void on_sandbox_stopped(void *context, const GrpcResult *result)
{
    Disposal *disposal = context;
    if (result->code == GRPC_OK)
        disposal->call = cri_call_on(disposal->cri, CRI_RUNTIME("RemovePodSandbox"), disposal->id, on_done, disposal);
    else
        on_done(disposal, result);
}

void cri_sweep_container(Cri *cri, const char *id)
{
    Disposal *disposal = disposal_new(cri, id);
    if (disposal)
        disposal->call = cri_call_on(cri, CRI_RUNTIME("RemoveContainer"), id, on_done, disposal);
}

static void sweep(Cri *cri, const Sighting *waste)
{
    if (waste->name && !waste->is_live) {
        cri_sweep_container(cri, waste->id);
        return;
    }
    Disposal *disposal = disposal_new(cri, waste->id);
    if (disposal && waste->name)
        disposal->call = cri_stop_container(cri, waste->id, ORPHAN_GRACE_SECONDS, on_done, disposal);
    else if (disposal)
        disposal->call = cri_call_on(cri, CRI_RUNTIME("StopPodSandbox"), waste->id, on_sandbox_stopped, disposal);
}

/* What is being made may be listed before its id is known here. */
static bool holds(const CriPod *pod, const Sighting *sighting)
{
    if (!sighting->name)
        return g_strcmp0(pod->id, sighting->id) == 0 || (pod->state == BOX_STOPPED && pod->call);
    for (size_t i = 0; i < pod->recipe->containers.n; i++) {
        const CriSlot *container = &pod->containers[i];
        const char *ids[] = {container->new_id, container->last.id, container->previous.id};
        for (size_t j = 0; j < G_N_ELEMENTS(ids); j++) {
            if (g_strcmp0(ids[j], sighting->id) == 0)
                return true;
        }
        if (container->step == RUN_CREATE && container->call &&
            g_str_equal(cri_container_recipe(container)->name, sighting->name))
            return true;
    }
    return false;
}

/* To remove a sandbox is to remove its containers. */
static bool has_tenants(const Sighting *sandbox, Sightings sightings)
{
    SPAN_EACH (sighting, sightings) {
        if (sighting->name && g_str_equal(sighting->sandbox_id, sandbox->id))
            return true;
    }
    return false;
}

void cri_sweep_pod(Cri *cri, const CriPod *pod, Sightings sightings)
{
    SPAN_EACH (sighting, sightings) {
        if (!(pod && holds(pod, sighting)) && !has_tenants(sighting, sightings))
            sweep(cri, sighting);
    }
}
