/* A pod's setup from its first request to its release. */
#include "agent/setup/disk.h"
#include "agent/setup/keepsake.h"
#include "agent/setup/payload.h"
#include "agent/setup/state.h"
#include "api/resources.h"

#define PATIENCE (30 * INSTANT_SECOND) /* With the API server, before the pod's user is told. */

static const char *const remembered[] = {
    "metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations", "spec", NULL};

Subject pod_subject(const PodSetup *pod, Arena *arena)
{
    Subject subject = subject_of(arena, &pod->setup->site, keepsake_open(arena, pod->document));
    SPAN_EACH (reference, pod->references)
        reference_lend(*reference, &subject);
    return subject;
}

void pod_pass_warnings(PodSetup *pod, const Subject *subject)
{
    SPAN_EACH (text, subject->warnings)
        g_queue_push_tail(&pod->warnings, g_strdup(*text));
    if (subject->warnings.n)
        timer_soon(pod->tell);
}

static void tell(void *context)
{
    PodSetup *pod = context;
    while (pod->warnings.length) {
        g_autofree char *reason = g_queue_pop_head(&pod->warnings);
        g_autofree char *message = g_queue_pop_head(&pod->warnings);
        pod->listener.on_warning(pod->listener.context, reason, message);
    }
}

static void refresh(PodSetup *pod)
{
    g_auto(Arena) arena = {0};
    Subject subject = pod_subject(pod, &arena);
    const char *trouble = volumes_make(pod, &subject, &(bool){0});
    if (trouble && g_strcmp0(trouble, pod->trouble) != 0)
        subject_warn(&subject, "FailedMount", "%s", trouble);
    g_free(pod->trouble);
    pod->trouble = g_strdup(trouble);
    pod_pass_warnings(pod, &subject);
    if (trouble) /* It may be the disk's, of which no news comes. */
        timer_start(pod->patience, PATIENCE);
}

static void wake(void *context)
{
    PodSetup *pod = context;
    if (pod->stage == STAGE_READY)
        refresh(pod);
    if (pod->stage == STAGE_PREPARING || pod->stage == STAGE_READY)
        pod->listener.on_change(pod->listener.context);
}

PodSetup *pod_setup_new(Setup *setup, const Value *document, SetupListener listener)
{
    Loop *loop = client_loop(setup->client);
    const char *uid = value_text_at(document, "metadata.uid");
    PodSetup *pod = g_new(PodSetup, 1);
    *pod = (PodSetup){
        .setup = setup,
        .link.data = pod,
        .listener = listener,
        .uid = g_strdup(uid),
        .folder = g_build_filename(setup->pods_folder, uid, NULL),
        .document = keepsake_new(document, remembered),
        .wake = timer_new(loop, wake, pod),
        .patience = timer_new(loop, wake, pod),
        .tell = timer_new(loop, tell, pod),
    };
    g_queue_push_tail_link(&setup->pods, &pod->link);
    return pod;
}

static void weigh(PodSetup *pod, const Subject *subject)
{
    bool is_burstable = g_str_equal(resources_qos_class(subject->spec), "Burstable");
    pod->burstable_cpu = is_burstable ? allowance_requested_cpu(subject) : 0;
}

void pod_setup_update(PodSetup *pod, const Value *document)
{
    g_autoptr(GBytes) packed = keepsake_new(document, remembered);
    if (g_bytes_equal(packed, pod->document))
        return;
    g_auto(Arena) arena = {0};
    const Value *known = value_at(keepsake_open(&arena, pod->document), "spec.ephemeralContainers");
    g_bytes_unref(pod->document);
    pod->document = g_steal_pointer(&packed);
    Subject subject = pod_subject(pod, &arena);
    VALUE_EACH (container, value_get(subject.spec, "ephemeralContainers")) {
        const char *name = value_text_at(container, "name");
        if (!value_find(known, "name", name))
            subject_warn(&subject, "UnsupportedField",
                         "The ephemeral container %s will not run: berth does not support ephemeral containers", name);
    }
    pod_pass_warnings(pod, &subject);
    if (pod->stage == STAGE_PREPARING || pod->stage == STAGE_READY)
        weigh(pod, &subject);
    timer_soon(pod->wake);
}

static void refer(PodSetup *pod, const Subject *subject, const Value *reference, bool is_secret)
{
    const char *name = reference_name(reference);
    if (!*name)
        return;
    Reference *taken = reference_take(pod->setup->references, is_secret, subject->namespace, name, pod->wake);
    SPAN_EACH (held, pod->references) {
        if (*held == taken) {
            reference_drop(taken, pod->wake);
            return;
        }
    }
    span_push(pod->references, taken);
}

static void refer_by_container(PodSetup *pod, const Subject *subject, const Value *container)
{
    VALUE_EACH (source, value_get(container, "envFrom")) {
        refer(pod, subject, value_get(source, "configMapRef"), false);
        refer(pod, subject, value_get(source, "secretRef"), true);
    }
    VALUE_EACH (variable, value_get(container, "env")) {
        refer(pod, subject, value_at(variable, "valueFrom.configMapKeyRef"), false);
        refer(pod, subject, value_at(variable, "valueFrom.secretKeyRef"), true);
    }
}

static void refer_by_volume(PodSetup *pod, const Subject *subject, const Value *volume)
{
    VALUE_EACH (source, payload_sources(subject->arena, volume)) {
        refer(pod, subject, value_get(source, "configMap"), false);
        refer(pod, subject, value_get(source, "secret"), true);
        const Value *token = value_get(source, "serviceAccountToken");
        if (token && !pod_find_token(pod, token))
            span_push(pod->tokens, account_token_new(pod->setup->client, subject, token, pod->wake));
    }
}

const AccountToken *pod_find_token(const PodSetup *pod, const Value *source)
{
    SPAN_EACH (token, pod->tokens) {
        if (account_token_serves(*token, source))
            return *token;
    }
    return NULL;
}

static void begin(PodSetup *pod, const Subject *subject)
{
    pod->stage = STAGE_PREPARING;
    timer_start(pod->patience, PATIENCE);
    weigh(pod, subject);
    volumes_begin(pod, subject);
    SPAN_EACH (container, subject->containers)
        refer_by_container(pod, subject, *container);
    VALUE_EACH (volume, value_get(subject->spec, "volumes")) {
        if (volumes_find(pod, value_text_at(volume, "name")))
            refer_by_volume(pod, subject, volume);
    }
    VALUE_EACH (secret, value_get(subject->spec, "imagePullSecrets"))
        refer(pod, subject, secret, true);
}

/* Words for something of which the API server has not told yet, or NULL. */
static const char *awaited(const PodSetup *pod, Arena *arena)
{
    SPAN_EACH (reference, pod->references) {
        const char *words = reference_awaited(*reference, arena);
        if (words)
            return words;
    }
    SPAN_EACH (token, pod->tokens) {
        if (!account_token_is_known(*token))
            return "a service account token";
    }
    return references_know_services(pod->setup->references) ? NULL : "the list of Services";
}

SetupState pod_setup_prepare(PodSetup *pod, Arena *arena, const char **message)
{
    if (pod->stage == STAGE_READY)
        return SETUP_READY;
    if (pod->stage != STAGE_PREPARING) {
        Subject bare = pod_subject(pod, arena);
        begin(pod, &bare);
    }
    const char *missing = awaited(pod, arena);
    if (missing) {
        *message = arena_printf(arena, "timed out waiting for the API server to give %s", missing);
        return timer_is_started(pod->patience) ? SETUP_WAITING : SETUP_FAILED;
    }
    g_autoptr(GError) error = NULL;
    if (!disk_make_folder(pod->folder, 0750, &error)) {
        *message = arena_strdup(arena, error->message);
        return SETUP_FAILED;
    }
    Subject subject = pod_subject(pod, arena);
    bool are_all_made;
    *message = volumes_make(pod, &subject, &are_all_made);
    if (*message || !are_all_made)
        return *message ? SETUP_FAILED : SETUP_WAITING;
    pod->stage = STAGE_READY;
    timer_stop(pod->patience);
    return SETUP_READY;
}

static void let_go(PodSetup *pod)
{
    volumes_end(pod);
    SPAN_EACH (reference, pod->references)
        reference_drop(*reference, pod->wake);
    SPAN_EACH (token, pod->tokens)
        account_token_free(*token);
    g_clear_pointer(&pod->references.items, g_free);
    g_clear_pointer(&pod->tokens.items, g_free);
    pod->references.n = pod->tokens.n = 0;
    pod->stage = STAGE_RELEASED;
    pod->burstable_cpu = 0;
    pod->allowance = (Allowance){0};
    timer_stop(pod->patience);
}

static void clear_up(PodSetup *pod)
{
    bool had_weight = pod->burstable_cpu;
    let_go(pod);
    setup_tidy(pod->setup, pod->uid);
    if (had_weight)
        setup_balance(pod->setup, NULL); /* If that fails, so will the next pod's sandbox, which says why. */
}

void pod_setup_release(PodSetup *pod)
{
    if (pod->stage != STAGE_RELEASED)
        clear_up(pod);
}

void pod_setup_free(PodSetup *pod, bool is_pod_gone)
{
    if (!pod)
        return;
    g_queue_unlink(&pod->setup->pods, &pod->link);
    if (is_pod_gone)
        clear_up(pod);
    else
        let_go(pod);
    timer_free(pod->wake);
    timer_free(pod->patience);
    timer_free(pod->tell);
    g_queue_clear_full(&pod->warnings, g_free);
    g_bytes_unref(pod->document);
    g_free(pod->trouble);
    g_free(pod->folder);
    g_free(pod->uid);
    g_free(pod);
}
