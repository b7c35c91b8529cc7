#include "agent/machine/checkup.h"

#include <stdlib.h>

#include "agent/cri/cri.h"
#include "base/error.h"
#include "doc/reader.h"
#include "net/log.h"

/* The kubelet's limits on what a node's status lists. */
enum { MOST_IMAGES = 50, MOST_NAMES = 5 };

static const Duration call_timeout = 10 * INSTANT_SECOND;
static const Duration troubled_period = INSTANT_SECOND / 10; /* Doubles up to the usual one. */

/* A round asks these in turn. It starts at the first only when the runtime is new, or has been away. */
typedef enum { ASK_VERSION, ASK_CONFIG, ASK_CGROUPS, ASK_IMAGE_FS, ASK_STATUS, ASK_IMAGES, ASK_COUNT } Question;

struct Checkup {
    GrpcChannel *channel;
    CheckupOptions options;
    Timer *timer;
    GrpcCall *call;
    Question question;
    bool has_had_round;
    Duration last_well, pause;
    char *failure;   /* Of the last round, or NULL. */
    char *complaint; /* What the runtime itself says is wrong, or NULL. */
    RuntimeFacts facts;
    Value *images;
    GStringChunk *texts; /* Of the facts. */
    Arena image_arena;
};

static const char *keep(Checkup *checkup, const char *text)
{
    return *text ? g_string_chunk_insert_const(checkup->texts, text) : NULL;
}

static void read_version(Checkup *checkup, const void *answer)
{
    const Runtime__V1__VersionResponse *version = answer;
    /* As the kubelet prints it: with no "v", and no distribution's "~ds1". */
    const char *number = version->runtime_version + (*version->runtime_version == 'v');
    g_autofree char *text = g_strdup_printf("%s://%.*s", version->runtime_name, (int)strcspn(number, "~"), number);
    checkup->facts.version = keep(checkup, text);
}

/* This is containerd's own addition to CRI. */
static void read_config(Checkup *checkup, const void *answer)
{
    const Runtime__V1__StatusResponse *status = answer;
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < status->n_info; i++) {
        if (!g_str_equal(status->info[i]->key, "config"))
            continue;
        const Value *config = reader_parse(&arena, status->info[i]->value, NULL);
        const Value *usual =
            value_get(value_at(config, "containerd.runtimes"), value_text_at(config, "containerd.defaultRuntimeName"));
        checkup->facts.sandbox_image = keep(checkup, value_text_at(config, "sandboxImage"));
        checkup->facts.cni_conf_dir = keep(checkup, value_text_at(config, "cni.confDir"));
        checkup->facts.has_systemd_cgroups = value_bool(value_at(usual, "options.SystemdCgroup"), false);
    }
}

static void read_cgroups(Checkup *checkup, const void *answer)
{
    const Runtime__V1__RuntimeConfigResponse *config = answer;
    if (config->on_linux)
        checkup->facts.has_systemd_cgroups = config->on_linux->cgroup_driver == RUNTIME__V1__CGROUP_DRIVER__SYSTEMD;
}

static void read_image_fs(Checkup *checkup, const void *answer)
{
    const Runtime__V1__ImageFsInfoResponse *info = answer;
    if (info->n_image_filesystems > 0 && info->image_filesystems[0]->fs_id)
        checkup->facts.image_dir = keep(checkup, info->image_filesystems[0]->fs_id->mountpoint);
}

/* NULL if the condition holds. */
static char *describe_condition(const Runtime__V1__RuntimeStatus *status, const char *type, const char *prefix)
{
    for (size_t i = 0; status && i < status->n_conditions; i++) {
        const Runtime__V1__RuntimeCondition *it = status->conditions[i];
        if (g_str_equal(it->type, type))
            return it->status
                       ? NULL
                       : g_strdup_printf("%s: %s=false reason:%s message:%s", prefix, type, it->reason, it->message);
    }
    return g_strdup_printf("%s: it does not state %s", prefix, type);
}

static void read_status(Checkup *checkup, const void *answer)
{
    const Runtime__V1__RuntimeStatus *status = ((const Runtime__V1__StatusResponse *)answer)->status;
    g_free(checkup->complaint);
    checkup->complaint = describe_condition(status, "RuntimeReady", "container runtime not ready")
                             ?: describe_condition(status, "NetworkReady", "container runtime network not ready");
    checkup->last_well = loop_uptime();
    if (checkup->failure)
        log_info("the container runtime is back");
    g_clear_pointer(&checkup->failure, g_free);
}

static int compare_images(const void *a, const void *b)
{
    const Runtime__V1__Image *first = *(Runtime__V1__Image *const *)a, *second = *(Runtime__V1__Image *const *)b;
    return first->size != second->size ? (first->size < second->size ? 1 : -1) : strcmp(first->id, second->id);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted, so that the order in which the runtime lists them causes no write. */
static void add_names(Arena *arena, Value *names, char **texts, size_t n)
{
    if (n > 1)
        qsort(texts, n, sizeof *texts, compare_names);
    for (size_t i = 0; i < n && value_count(names) < MOST_NAMES; i++)
        value_append(names, value_new_text(arena, arena_strdup(arena, texts[i])));
}

static void read_images(Checkup *checkup, const void *answer)
{
    const Runtime__V1__ListImagesResponse *list = answer;
    Arena *arena = &checkup->image_arena;
    arena_reset(arena);
    checkup->images = value_new(arena, VALUE_LIST);
    if (list->n_images > 1)
        qsort(list->images, list->n_images, sizeof(void *), compare_images);
    for (size_t i = 0; i < list->n_images && value_count(checkup->images) < MOST_IMAGES; i++) {
        const Runtime__V1__Image *image = list->images[i];
        if (image->n_repo_digests + image->n_repo_tags == 0)
            continue;
        Value *entry = value_append(checkup->images, value_new(arena, VALUE_MAP));
        Value *names = value_ensure(arena, entry, "names", VALUE_LIST);
        add_names(arena, names, image->repo_digests, image->n_repo_digests);
        add_names(arena, names, image->repo_tags, image->n_repo_tags);
        value_set_int(arena, entry, "sizeBytes", CLAMP((int64_t)image->size, 1, INT64_MAX));
    }
}

static const struct {
    const char *method;
    const ProtobufCMessageDescriptor *answer;
    void (*read)(Checkup *checkup, const void *answer);
    bool is_vital;
} questions[ASK_COUNT] = {
    [ASK_VERSION] = {CRI_RUNTIME("Version"), &runtime__v1__version_response__descriptor, read_version, true},
    [ASK_CONFIG] = {CRI_RUNTIME("Status"), &runtime__v1__status_response__descriptor, read_config, true},
    [ASK_CGROUPS] = {CRI_RUNTIME("RuntimeConfig"), &runtime__v1__runtime_config_response__descriptor, read_cgroups},
    [ASK_IMAGE_FS] = {CRI_IMAGES("ImageFsInfo"), &runtime__v1__image_fs_info_response__descriptor, read_image_fs},
    [ASK_STATUS] = {CRI_RUNTIME("Status"), &runtime__v1__status_response__descriptor, read_status, true},
    [ASK_IMAGES] = {CRI_IMAGES("ListImages"), &runtime__v1__list_images_response__descriptor, read_images},
};

static void ask(void *context);

static void end_round(Checkup *checkup)
{
    bool is_well = !checkup->failure && !checkup->complaint;
    checkup->question = checkup->failure ? ASK_VERSION : ASK_STATUS;
    checkup->pause = is_well ? 0 : CLAMP(checkup->pause * 5 / 4, troubled_period, checkup->options.period);
    timer_start(checkup->timer, checkup->pause ?: checkup->options.period);
    if (checkup->has_had_round)
        checkup->options.on_change(checkup->options.context);
    checkup->has_had_round = true;
}

static void note_failure(Checkup *checkup, const GrpcResult *result)
{
    if (!checkup->failure && checkup->has_had_round)
        log_warning("the container runtime does not answer", "error", result->message);
    g_free(checkup->failure);
    checkup->failure = g_strdup(result->code != GRPC_UNIMPLEMENTED
                                    ? result->message
                                    : "it does not serve CRI v1; take \"cri\" out of containerd's disabled_plugins");
}

static void on_answer(void *context, const GrpcResult *result)
{
    Checkup *checkup = context;
    checkup->call = NULL;
    bool ends = result->code != GRPC_OK && questions[checkup->question].is_vital;
    if (result->code == GRPC_OK)
        questions[checkup->question].read(checkup, result->answer);
    if (ends)
        note_failure(checkup, result);
    if (ends || ++checkup->question == ASK_COUNT)
        end_round(checkup);
    else
        ask(checkup);
}

/* A request with nothing set is the same bytes, whatever its type. */
static void ask(void *context)
{
    Checkup *checkup = context;
    Runtime__V1__StatusRequest request = RUNTIME__V1__STATUS_REQUEST__INIT;
    request.verbose = checkup->question == ASK_CONFIG;
    GrpcRequest call = {questions[checkup->question].method, &request, questions[checkup->question].answer,
                        call_timeout};
    checkup->call = grpc_call(checkup->channel, &call, on_answer, checkup);
}

/* containerd listens a moment before it serves CRI. */
static bool is_warming_up(const Checkup *checkup)
{
    return checkup->failure && strstr(checkup->failure, "not initialized yet");
}

Checkup *checkup_new(Loop *loop, GrpcChannel *channel, const CheckupOptions *options, GError **error)
{
    Checkup *checkup = g_new(Checkup, 1);
    *checkup = (Checkup){channel, *options, timer_new(loop, ask, checkup), .texts = g_string_chunk_new(256)};
    timer_soon(checkup->timer);
    Duration deadline = loop_uptime() + 6 * call_timeout;
    do {
        checkup->has_had_round = false;
        loop_run(loop, &checkup->has_had_round);
    } while (is_warming_up(checkup) && loop_uptime() < deadline);
    if (!checkup->failure)
        return checkup;
    error_set(error, BERTH_ERROR_IO, "%s", checkup->failure);
    checkup_free(checkup);
    return NULL;
}

void checkup_free(Checkup *checkup)
{
    if (!checkup)
        return;
    grpc_cancel(checkup->call);
    timer_free(checkup->timer);
    g_free(checkup->failure);
    g_free(checkup->complaint);
    g_string_chunk_free(checkup->texts);
    arena_clear(&checkup->image_arena);
    g_free(checkup);
}

const RuntimeFacts *checkup_facts(const Checkup *checkup)
{
    return &checkup->facts;
}

const Value *checkup_images(const Checkup *checkup)
{
    return checkup->images;
}

const char *checkup_fault(const Checkup *checkup)
{
    bool is_down = checkup->failure && loop_uptime() - checkup->last_well >= checkup->options.patience;
    return is_down ? "container runtime is down" : checkup->complaint;
}
