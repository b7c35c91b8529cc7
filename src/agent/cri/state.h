/* The inside of the CRI runtime, for the files of this folder.
 *
 * An order only notes what is wanted, and an `advance` makes the call for it. A call that finds the runtime down leaves
 * the wish standing, for the next survey that gets an answer. A pod holds the ids of what it needs; whatever else the
 * runtime has with this node's label is waste. So a lost answer, or a kill at any moment, leaves nothing for good. */
#pragma once
#include "agent/cri/cri.h"
#include "agent/cri/exit_watch.h"
#include "agent/probe/prober.h"
#include "client/pace.h"

#define LABEL_RESTARTS "berth/restarts"
#define LABEL_IMAGE "berth/image"

/* For every call but a pull, and beyond the time that a stop or a command is given. */
#define CALL_TIMEOUT (120 * INSTANT_SECOND)

/* From SIGTERM to SIGKILL, for a container whose pod is gone or over. */
#define ORPHAN_GRACE_SECONDS 2

typedef struct CriPod CriPod;
typedef struct CriSlot CriSlot;

struct Cri {
    Runtime runtime;
    Loop *loop;
    GrpcChannel *channel;
    Setup *setup;
    Symbol node_name, node_ip;
    Subnet pod_subnet; /* Zeroed, and so holding every address, until it is known. */
    char *scheme;      /* "containerd://". NULL until the runtime has answered. */
    GHashTable *pods;  /* By uid. */
    struct Survey *survey;
    GHashTable *disposals; /* The removals that are under way, by id. */
    bool is_sweeping;
    bool may_have_stray_files;
    Bucket warnings;
};

typedef enum { IMAGE_IDLE, IMAGE_FIND, IMAGE_PULL, IMAGE_DESCRIBE, IMAGE_AWAIT } ImageStep;

typedef struct {
    ImageStep step;
    GrpcCall *call;
    Symbol name;
    char *id, *user;
    size_t n_tries; /* Of this pull, each with another login. */
    char *failures;
} CriImage;

/* A probe or a hook. */
typedef struct {
    CriSlot *container;
    News news; /* What it will give. */
    const Value *action;
    const Recipe *recipe; /* Holds action while it is under way. */
    Duration timeout;
    int n_tries;
    GrpcCall *exec;
    ProbeCall *request;
} CriCheck;

typedef enum { RUN_NONE, RUN_CREATE, RUN_START, RUN_CONFIRM, RUN_LIVE } RunStep;

/* Both are NULL for none. */
typedef struct {
    char *id, *log_path;
} HeldRun;

/* One container of the spec, through all its runs. */
struct CriSlot {
    CriPod *pod;
    size_t index;
    CriImage image;
    RunStep step;
    GrpcCall *call, *stop, *resize;
    char *new_id; /* Made, but not yet known to have been started. */
    HeldRun last, previous;
    char *start_failure;
    int32_t restarts;
    uint32_t attempt; /* Makes its name in the runtime. It runs ahead of restarts after a try that came to nothing. */
    Instant kill_at;  /* Set while it has to stop. */
    bool is_exit_in_doubt;
    ExitWatch watch;
    CriCheck probes[PROBE_KINDS], hook;
};

typedef enum { WISH_NONE, WISH_RUN, WISH_STOP } SandboxWish;
typedef enum { BOX_STOPPED, BOX_UNCONFIRMED, BOX_LIVE, BOX_DEAD } BoxState;

struct CriPod {
    Cri *cri;
    Symbol uid;
    const Recipe *recipe;
    NewsHandler *on_news; /* NULL once the pod is gone. */
    void *context;
    PodSetup *setup;
    char *refusal, *refusal_reason;
    struct Census *census; /* While it is being recounted. */
    bool is_recounted;
    Duration settled_by; /* By the loop's uptime. 0 until a recount has had to wait. */

    SandboxWish wish;
    BoxState state;
    bool frees_disk;
    GrpcCall *call;
    char *id, *ip;
    uint32_t attempt, next_attempt;
    ExitWatch watch;
    CriSlot containers[];
};

#define CRI_SLOT_EACH(container, pod) \
    for (CriSlot *container = (pod)->containers; (container) < (pod)->containers + (pod)->recipe->containers.n; \
         (container)++)

/* A sandbox or a container, as a survey has found it. */
typedef struct {
    const char *id, *sandbox_id;
    const char *name; /* A container's; NULL for a sandbox. */
    uint32_t attempt;
    bool is_live;
    bool is_unstarted;
} Sighting;

typedef SPAN(Sighting) Sightings;

/* cri.c */
void cri_pod_tell(const CriPod *pod, News news);
void cri_pod_advance(CriPod *pod);
void cri_pod_free(CriPod *pod, bool is_gone);
void cri_warn(Cri *cri, const char *message, const char *id, const GrpcResult *result);

/* calls.c */
GrpcCall *cri_call(const Cri *cri, const char *method, const void *request, const ProtobufCMessageDescriptor *answer,
                   GrpcHandler *on_end, void *context);
GrpcCall *cri_call_on(const Cri *cri, const char *method, const char *id, GrpcHandler *on_end, void *context);
GrpcCall *cri_ask_sandbox(const Cri *cri, const char *id, bool is_verbose, GrpcHandler *on_end, void *context);
GrpcCall *cri_ask_container(const Cri *cri, const char *id, bool is_verbose, GrpcHandler *on_end, void *context);
GrpcCall *cri_stop_container(const Cri *cri, const char *id, int64_t seconds, GrpcHandler *on_end, void *context);
const char *cri_label(Runtime__V1__KeyValue *const *labels, size_t n, const char *key); /* "" for none. */
void cri_add_label(Arena *arena, Runtime__V1__KeyValue ***labels, size_t *n, const char *key, const char *value);

/* survey.c */
struct Survey *cri_survey_new(Cri *cri);
void cri_survey_free(struct Survey *survey);
void cri_survey_within(struct Survey *survey, Duration delay);

/* sweep.c */
GHashTable *cri_sweep_disposals_new(void);
void cri_sweep_pod(Cri *cri, const CriPod *pod,
                   Sightings sightings); /* pod is NULL for one that the node does not have. */
void cri_sweep_container(Cri *cri, const char *id);

/* recount.c */
void cri_census_begin(CriPod *pod, Sightings sightings);
void cri_census_free(struct Census *census); /* Accepts NULL. */

/* sandbox.c */
void cri_sandbox_init(CriPod *pod);
void cri_sandbox_clear(CriPod *pod);
void cri_sandbox_advance(CriPod *pod);
void cri_sandbox_inspect(void *context); /* A Callback, for a CriPod. */
void cri_sandbox_adopt(CriPod *pod, const Runtime__V1__PodSandboxStatus *status);
bool cri_sandbox_is_stranded(const CriPod *pod);
void cri_sandbox_wind_up(CriPod *pod, bool frees_disk);

/* The configuration of the pod's sandbox. NULL while it has to wait, and after a failure, which sets *failure. */
Runtime__V1__PodSandboxConfig *cri_sandbox_config(CriPod *pod, Arena *arena, const char **failure);

/* image.c */
void cri_image_begin(CriSlot *container, ImageStep step); /* Drops what is under way. */
void cri_image_advance(CriSlot *container);
void cri_image_clear(CriImage *image);

/* container.c */
void cri_container_init(CriSlot *container, CriPod *pod, size_t index);
void cri_container_clear(CriSlot *container);
void cri_container_advance(CriSlot *container);
void cri_container_inspect(void *context); /* A Callback, for a container. */
void cri_container_stop(CriSlot *container, Duration grace);
void cri_container_resize(CriSlot *container);
void cri_container_adopt(CriSlot *container, const Runtime__V1__ContainerStatus *status);

/* record.c */
RunRecord cri_record(const CriSlot *container, const Runtime__V1__ContainerStatus *status, Arena *arena);

/* logs.c */
const char *cri_log_ending(const char *path, Arena *arena); /* What a termination message falls back on. */
void cri_logs_remove(const char *path, int32_t first_kept); /* Of the container of that log. Accepts NULL. */

/* check.c */
void cri_check_probe(CriSlot *container, ProbeKind kind);
void cri_check_hook(CriSlot *container, HookKind kind);
void cri_check_cancel(CriCheck *check);

static inline const ContainerRecipe *cri_container_recipe(const CriSlot *container)
{
    return &container->pod->recipe->containers.items[container->index];
}

/* containerd listens before it has found its containers again. */
static inline bool cri_is_waking(const GrpcResult *result)
{
    return g_str_equal(result->message, "server is not initialized yet");
}

/* The call may or may not have had its effect, and says nothing about the pod. */
static inline bool cri_is_down(const GrpcResult *result)
{
    return result->code == GRPC_UNAVAILABLE || cri_is_waking(result);
}

/* By a try whose caller has died. The next one has another name. */
static inline bool cri_is_name_taken(const GrpcResult *result)
{
    return g_str_has_prefix(result->message, "failed to reserve ");
}

/* Replaces a text on the heap by a copy of another. Both may be NULL. */
static inline void cri_keep(char **place, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*place);
    *place = copy;
}
