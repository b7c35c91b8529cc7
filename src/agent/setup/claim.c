#include "agent/setup/claim.h"

#include "agent/setup/keepsake.h"
#include "api/storage.h"
#include "client/pace.h"

struct ClaimSearch {
    Client *client;
    const char *node_name;
    char *namespace, *name, *volume_name;
    char *owner; /* The uid of the pod, if the claim must be its own. */
    char *claim_uid, *failure;
    GBytes *volume;
    bool is_over;
    Duration retry;
    Pending *request;
    Timer *timer, *wake;
};

static void get(ClaimSearch *search, const char *kind, const char *namespace, const char *name,
                AnswerHandler *on_answer)
{
    const Call call = {"GET", schema_resource("v1", kind), namespace, name};
    search->request = client_call(search->client, &call, on_answer, search);
}

/* Takes message. */
static void give_up(ClaimSearch *search, char *message)
{
    g_free(search->failure);
    search->failure = message;
    timer_start(search->timer, back_off(&search->retry));
    timer_soon(search->wake);
}

static void reject_claim(ClaimSearch *search, const char *why, const char *detail)
{
    give_up(search,
            g_strdup_printf("Unable to attach or mount volumes: unmounted volumes=[%s], unattached volumes=[], "
                            "failed to process volumes=[%s]: error processing PVC %s/%s: %s%s",
                            search->volume_name, search->volume_name, search->namespace, search->name, why, detail));
}

static void on_node(void *context, const Answer *answer)
{
    ClaimSearch *search = context;
    search->request = NULL;
    if (!answer_is_ok(answer)) {
        reject_claim(search, "failed to fetch the node from API server: ", answer->message);
        return;
    }
    const Value *volume = keepsake_open(answer->arena, search->volume);
    NodeSelector affinity = node_selector_read(answer->arena, value_at(volume, "spec.nodeAffinity.required"));
    AUTO_UNREF const Object *node = object_new(KIND_NODE, answer->object);
    search->is_over = volume_affinity_reaches(&affinity, (const Node *)node);
    if (search->is_over)
        timer_soon(search->wake);
    else
        give_up(search, g_strdup_printf("MountVolume.NodeAffinity check failed for volume \"%s\" : no matching "
                                        "NodeSelectorTerms",
                                        value_text_at(volume, "metadata.name")));
}

static void on_volume(void *context, const Answer *answer)
{
    ClaimSearch *search = context;
    search->request = NULL;
    if (!answer_is_ok(answer)) {
        reject_claim(search, "failed to fetch PV from API server: ", answer->message);
    } else if (!value_text_is(value_at(answer->object, "spec.claimRef.uid"), search->claim_uid)) {
        reject_claim(search, "another claim is bound to PV ", value_text_at(answer->object, "metadata.name"));
    } else {
        static const char *const paths[] = {"metadata.name", "metadata.annotations", "spec", NULL};
        g_bytes_unref(search->volume);
        search->volume = keepsake_new(answer->object, paths);
        get(search, "Node", NULL, search->node_name, on_node);
    }
}

static void on_claim(void *context, const Answer *answer)
{
    ClaimSearch *search = context;
    const Value *claim = answer->object;
    search->request = NULL;
    if (!answer_is_ok(answer)) {
        reject_claim(search, "failed to fetch PVC from API server: ", answer->message);
    } else if (search->owner && !value_find(value_at(claim, "metadata.ownerReferences"), "uid", search->owner)) {
        reject_claim(search, "PVC was not created for this pod (pod is not owner)", "");
    } else if (!value_text_is(value_at(claim, "status.phase"), "Bound") || !*value_text_at(claim, "spec.volumeName")) {
        reject_claim(search, "PVC is not bound", "");
    } else {
        g_free(search->claim_uid);
        search->claim_uid = g_strdup(value_text_at(claim, "metadata.uid"));
        get(search, "PersistentVolume", NULL, value_text_at(claim, "spec.volumeName"), on_volume);
    }
}

static void begin(void *context)
{
    ClaimSearch *search = context;
    get(search, "PersistentVolumeClaim", search->namespace, search->name, on_claim);
}

ClaimSearch *claim_search_new(Client *client, const Subject *pod, const Value *volume, Timer *wake)
{
    bool is_ephemeral = value_get(volume, "ephemeral");
    const char *volume_name = value_text_at(volume, "name");
    ClaimSearch *search = g_new(ClaimSearch, 1);
    *search = (ClaimSearch){
        .client = client,
        .node_name = pod->site->options.node_name,
        .namespace = g_strdup(pod->namespace),
        .name = is_ephemeral ? g_strjoin("-", pod->name, volume_name, NULL)
                             : g_strdup(value_text_at(volume, "persistentVolumeClaim.claimName")),
        .volume_name = g_strdup(volume_name),
        .owner = is_ephemeral ? g_strdup(pod->uid) : NULL,
        .timer = timer_new(client_loop(client), begin, search),
        .wake = wake,
    };
    begin(search);
    return search;
}

void claim_search_free(ClaimSearch *search)
{
    if (!search)
        return;
    if (search->request)
        client_cancel(search->client, search->request);
    timer_free(search->timer);
    g_bytes_unref(search->volume);
    g_free(search->namespace);
    g_free(search->name);
    g_free(search->volume_name);
    g_free(search->owner);
    g_free(search->claim_uid);
    g_free(search->failure);
    g_free(search);
}

const Value *claim_search_result(const ClaimSearch *search, Arena *arena, const char **failure)
{
    *failure = search->is_over || !search->failure ? NULL : arena_strdup(arena, search->failure);
    return search->is_over ? keepsake_open(arena, search->volume) : NULL;
}
