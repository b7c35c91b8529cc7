/* What runs a node's pods, in the shape of CRI: sandboxes, images, containers and probes.
 *
 * An order returns at once, and news tells what came of it: later, or before the order returns. */
#pragma once
#include "agent/life/recipe.h"

typedef enum {
    ORDER_RUN_SANDBOX,     /* Volumes and network. Gives NEWS_SANDBOX. */
    ORDER_STOP_SANDBOX,    /* No container runs. Drops what is under way, and gives no news. */
    ORDER_FIND_IMAGE,      /* Drops a pull that is under way for the container. Gives NEWS_IMAGE_FOUND. */
    ORDER_PULL_IMAGE,      /* Gives NEWS_IMAGE_PULLED. */
    ORDER_START_CONTAINER, /* Gives NEWS_STARTED. */
    ORDER_STOP_CONTAINER,  /* SIGTERM, and SIGKILL after grace. A repeat moves the latter. Gives NEWS_EXITED. */
    ORDER_PROBE,           /* Gives NEWS_PROBED within the probe's timeout, unless the container exits first. */
} OrderKind;

typedef struct {
    OrderKind kind;
    size_t container; /* Its index in the recipe. */
    ProbeKind probe;
    Duration grace;
} Order;

typedef enum {
    NEWS_SANDBOX,      /* id is the pod's address, or NULL on the host's network. A failure's reason is its event's. */
    NEWS_IMAGE_FOUND,  /* id is the image's. It fails when the node does not have it. */
    NEWS_IMAGE_PULLED, /* id is the image's. */
    NEWS_STARTED,      /* id is the container's. A failure's reason is what the container then waits with. */
    NEWS_EXITED,       /* May also come unasked. */
    NEWS_PROBED,       /* message is the probe's output. */
    NEWS_CHANGED,      /* Unasked: what failed may work now, and a steady probe may fail. */
    NEWS_WARNING,      /* Unasked: a reason and a message for the pod's user. */
} NewsKind;

typedef enum {
    RESULT_SUCCESS,
    RESULT_STEADY, /* Of a probe: a success, and so will every other be until NEWS_CHANGED. */
    RESULT_FAILURE,
    RESULT_UNKNOWN, /* Of a probe that could not be run. */
} Result;

/* Valid during the handler only. */
typedef struct {
    NewsKind kind;
    size_t container;
    ProbeKind probe;
    Result result;
    int32_t exit_code;
    const char *id, *reason, *message;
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
} RuntimeOps;

/* The start of each implementation's own struct. */
struct Runtime {
    const RuntimeOps *ops;
};
