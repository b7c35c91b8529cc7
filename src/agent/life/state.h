/* The inside of a Life, for the files of this folder. */
#pragma once
#include "agent/life/status.h"

#define REASON_CRASH_LOOP "CrashLoopBackOff"
#define REASON_EVICTED "Evicted"

/* One run of a container. Its symbols may be NULL. */
typedef struct {
    Symbol id, image, reason, message;
    Instant started; /* Unset when there has been no such run. */
    Instant finished;
    int32_t exit_code;
} Run;

typedef struct {
    Instant next;
    int32_t streak; /* Of results that disagree with is_passing. */
    bool is_passing, is_asking;
    bool is_resting; /* Its result is steady, so it is not asked. */
} Prober;

typedef enum {
    STAGE_IDLE,
    STAGE_FINDING,
    STAGE_LACKS_IMAGE,
    STAGE_PULLING,
    STAGE_HAS_IMAGE,
    STAGE_STARTING,
    STAGE_POST_START, /* From this one on, it runs. */
    STAGE_RUNNING,
    STAGE_PRE_STOP,
    STAGE_STOPPING,
} Stage;

typedef enum {
    STOP_UNASKED,
    STOP_POD_ENDS,
    STOP_SANDBOX_LOST,
    STOP_POST_START_FAILED,
    STOP_STARTUP_FAILED,
    STOP_LIVENESS_FAILED,
    STOP_IMAGE_CHANGED,
    STOP_RESIZED,
    STOP_CAUSES,
} StopCause;

typedef enum { HOOK_DONE, HOOK_DUE, HOOK_UNDER_WAY } HookStage;

typedef struct {
    Stage stage;
    StopCause cause;
    HookStage hook;
    int32_t restarts;
    bool must_restart; /* Whatever the pod's policy says. */
    Symbol image;      /* The one that runs, or was last tried. */
    Symbol image_id;
    Symbol wait_reason, wait_message; /* Set when a start has failed or is put off. */
    Run run, previous;
    Instant since;    /* When the pull or the hook began, or the last try failed. */
    Instant due;      /* While idle: it does not start sooner. While it is being stopped: the end of its grace. */
    Duration crashes; /* The wait after its next exit. */
    Duration retries; /* The wait since the last try failed. */
    Prober probers[PROBE_KINDS];
} Container;

typedef enum { SANDBOX_NONE, SANDBOX_STARTING, SANDBOX_READY, SANDBOX_LOST, SANDBOX_EMPTYING } SandboxStage;

typedef struct Fittings Fittings;

/* Of a condition. */
typedef struct {
    bool is_true;
    const char *reason, *message;
} Verdict;

struct Life {
    const Pod *pod;
    const Recipe *recipe;
    const Backoff *backoff;
    Fittings *fittings; /* NULL on a simulated node. */
    Duration deletion_grace;
    Symbol closed_gates;    /* What the Ready condition says of them, or NULL. */
    Symbol ip, host_ip;     /* Or NULL. The latter is one that it was adopted with. */
    Symbol reason, message; /* Why the node has failed it, or NULL. */
    Instant started;        /* Unset until it is admitted. */
    Instant kill_at;        /* Set once it is ending: the end of its grace. */
    Instant sandbox_due;
    Duration sandbox_retries;
    SandboxStage sandbox;
    bool awaits_recount;
    bool has_moved;       /* To another address. */
    bool is_disrupted;    /* The node has evicted it for its own sake. */
    Phase end;            /* PHASE_PENDING until it is over. */
    size_t n_initialized; /* The init containers that have finished, and the sidecars that have once started. */
    Container containers[];
};

/* life.c */
void life_notice(const Life *life, const Container *container, Turn *turn, bool is_warning, const char *reason,
                 const char *format, ...) G_GNUC_PRINTF(6, 7);
void life_order(const Life *life, const Container *container, Turn *turn, Order order);
Duration life_next_backoff(const Life *life, Duration last);
Phase life_phase(const Life *life);
bool life_has_run_from(const Life *life, size_t first); /* That container, or any after it. */
bool life_was_initialized(const Life *life);            /* In this sandbox or an earlier one. */

/* Whether moment has come. If it has not, the turn wakes for it. */
bool turn_has_reached(Turn *turn, Instant moment);

/* Replaces a symbol that may be NULL by that of a text that may be NULL or empty. */
void text_keep(Symbol *place, const char *text);

/* adoption.c */
void life_adopt(Life *life, const Value *status, Instant now);

/* recount.c */
void life_recount(Life *life, const Recount *recount, Instant now);

/* sandbox.c */
void life_set_ip(Life *life, const char *ip);
void sandbox_decide(Life *life, Turn *turn);
void sandbox_hear(Life *life, const News *news, Turn *turn);
bool sandbox_is_beyond_repair(const Life *life); /* It is lost, and no container may run twice. */

/* container.c */
void run_begin(Run *run, const RunRecord *record, Instant now);
void run_finish(Run *run, const RunRecord *record, Instant now);
bool run_is_final(const Life *life, const Container *container, const Run *run); /* By the pod's restart policy. */
void container_clear(Container *container);
void container_set_waiting(Container *container, const char *reason, const char *message);
void container_begin_run(Container *container, const RunRecord *record, Instant now);
void container_retry_now(Container *container); /* If it could not be started. A crash loop keeps its pace. */
void container_decide(Life *life, Container *container, Turn *turn);
void container_hear(Life *life, Container *container, const News *news, Turn *turn);
bool container_has_ended(const Life *life, const Container *container); /* It ran, and will not again. */

/* stop.c */
void hook_begin(Life *life, Container *container, HookKind kind, Instant now);
bool hook_is_done(Life *life, Container *container, HookKind kind, Turn *turn); /* Orders it, if that is due. */
void hook_hear(Life *life, Container *container, const News *news, Turn *turn);
void container_stop(Life *life, Container *container, StopCause cause, Instant kill_at, Turn *turn);
void container_decide_pre_stop(Life *life, Container *container, Turn *turn);
void container_hear_exit(Life *life, Container *container, const RunRecord *record, Instant now);

/* fittings.c */
void fittings_update(Life *life, const Value *pod);
void fittings_free(Life *life);
void fittings_start(const Life *life, const Container *container);
void fittings_decide(Life *life, Container *container, Turn *turn);
void fittings_hear(Life *life, const Container *container, const News *news, Turn *turn);
void fittings_describe(const Life *life, const Container *container, Arena *arena, Value *status);
Verdict fittings_judge(const Life *life, ConditionKind kind);

/* probes.c */
void probes_begin(const Life *life, Container *container, Instant now);
void probes_decide(const Life *life, Container *container, Turn *turn);
void probes_hear(Life *life, Container *container, const News *news, Turn *turn);
void probes_rouse(const Life *life, Container *container, Instant now);

static inline const ContainerRecipe *container_recipe(const Life *life, const Container *container)
{
    return &life->recipe->containers.items[container - life->containers];
}

static inline bool container_runs(const Container *container)
{
    return container->stage >= STAGE_POST_START;
}

static inline bool container_has_exited(const Container *container)
{
    return container->run.started && !container_runs(container);
}

static inline bool container_has_succeeded(const Container *container)
{
    return container_has_exited(container) && container->run.exit_code == 0;
}

static inline bool container_has_started(const Container *container)
{
    return container_runs(container) && container->probers[PROBE_STARTUP].is_passing;
}
