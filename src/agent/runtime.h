/* What runs a node's pods, in the shape of CRI: sandboxes, images, containers, probes and hooks.
 *
 * An order returns at once, and news tells what came of it: later, or before the order returns. */
#pragma once
#include "agent/life/recipe.h"

typedef enum {
    ORDER_RUN_SANDBOX,      /* Volumes and network, in place of a sandbox that was lost. Gives NEWS_SANDBOX. */
    ORDER_STOP_SANDBOX,     /* The pod is over. Drops what is under way, and gives no news. */
    ORDER_FIND_IMAGE,       /* Drops a pull that is under way for the container. Gives NEWS_IMAGE_FOUND. */
    ORDER_PULL_IMAGE,       /* Gives NEWS_IMAGE_PULLED. */
    ORDER_START_CONTAINER,  /* Gives NEWS_STARTED. */
    ORDER_STOP_CONTAINER,   /* SIGTERM, and SIGKILL after grace. A repeat moves the latter. Gives NEWS_EXITED. */
    ORDER_PROBE,            /* Gives NEWS_PROBED, unless the container exits first. */
    ORDER_RUN_HOOK,         /* Gives NEWS_HOOKED, unless an exit, a stop or another hook comes first. */
    ORDER_RESIZE_CONTAINER, /* To the resources of the pod as last updated. Gives NEWS_RESIZED, unless it exits first.
                             */
} OrderKind;

typedef struct {
    OrderKind kind;
    size_t container; /* Its index in the recipe. */
    ProbeKind probe;
    HookKind hook;
    Duration grace;
    int32_t restarts; /* Of a start: how many runs came before. */
    bool frees_disk;  /* Of the sandbox's stop: the containers and their logs go too. */
} Order;

typedef enum {
    NEWS_RECOUNT,      /* The first news of a real runtime. */
    NEWS_SANDBOX,      /* id is the pod's address, or NULL on the host's network. A failure's reason is its event's. */
    NEWS_SANDBOX_LOST, /* Unasked. */
    NEWS_IMAGE_FOUND,  /* id is the image's. It fails when the node does not have it. */
    NEWS_IMAGE_PULLED, /* id is the image's. */
    NEWS_STARTED,      /* A failure's reason is what the container then waits with. It has a run if it got that far. */
    NEWS_EXITED,       /* May also come unasked. */
    NEWS_PROBED,       /* message is the probe's output. reason is a success's warning, or the state of an unknown. */
    NEWS_HOOKED,       /* message says why it failed. */
    NEWS_RESIZED,      /* Likewise. */
    NEWS_SUPPLIED,     /* Unasked: something has come that a start may have lacked. */
    NEWS_CHANGED,      /* Unasked: whatever failed may work now, and a steady probe may fail. */
    NEWS_WARNING,      /* Unasked: a reason and a message for the pod's user. */
} NewsKind;

typedef enum {
    RESULT_SUCCESS,
    RESULT_STEADY, /* Of a probe: a success, and so will every other be until NEWS_CHANGED. */
    RESULT_FAILURE,
    RESULT_UNKNOWN, /* Of a probe that could not be run, or an image that could not be looked for. */
} Result;

/* One run of a container. A runtime leaves out what it does not know; an instant is then taken to be now. */
typedef struct {
    const char *id, *image_id;
    const char *image; /* As the pod named it. */
    const char *reason, *message;
    Instant started, finished;
    int32_t restarts, exit_code;
    bool is_running;
    bool is_of_older_sandbox;
} RunRecord;

/* The end of a run that the runtime no longer knows of. */
#define RUN_LOST \
    ((RunRecord){ \
        .exit_code = 137, \
        .reason = "ContainerStatusUnknown", \
        .message = "The container could not be located when the pod was deleted.  The container used to be Running"})

/* The last two runs of a container. One that is not there has no id. */
typedef struct {
    RunRecord last, previous;
} RunHistory;

/* What a runtime has of a pod. */
typedef struct {
    bool has_sandbox, is_sandbox_ready;
    const char *ip;
    RunHistory *containers;
} Recount;

/* Valid during the handler only. */
typedef struct {
    NewsKind kind;
    size_t container;
    ProbeKind probe;
    Result result;
    const char *id, *reason, *message;
    uint64_t size; /* Of an image that was pulled, or 0. */
    RunRecord run;
    const Recount *recount;
} News;

/* It must not call the runtime. */
typedef void NewsHandler(void *context, const News *news);

typedef struct Runtime Runtime;
typedef void Sandbox; /* All that a runtime holds for one pod. */

typedef struct {
    /* Finds what already runs for a pod, and starts nothing. */
    Sandbox *(*attach)(Runtime *runtime, const Value *pod, const Recipe *recipe, NewsHandler *on_news, void *context);
    /* The pod has changed. It has the same containers. */
    void (*update)(Sandbox *sandbox, const Value *pod, const Recipe *recipe);
    void (*obey)(Sandbox *sandbox, const Order *order);
    /* Ends the news. What runs is killed if the pod is gone, and else left for the next attach. */
    void (*detach)(Sandbox *sandbox, bool is_pod_gone);
    /* NULL, or why it can never run the pod, with the reason for the pod's status. May be left out. */
    const char *(*refusal)(const Sandbox *sandbox, const char **reason);
    /* Its containers have resources and outlive the agent, so a pod waits for NEWS_RECOUNT. With any other runtime a
     * pod's status is the truth. */
    bool is_real;
} RuntimeOps;

/* The start of each implementation's own struct. */
struct Runtime {
    const RuntimeOps *ops;
};
