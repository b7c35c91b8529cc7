/* Runs one probe or hook over the network, with the kubelet's requests and its words for what came of them. */
#pragma once
#include "agent/runtime.h"
#include "net/loop.h"

typedef struct ProbeCall ProbeCall;

/* Nothing of it is kept. */
typedef struct {
    const Value *action;    /* A probe or a lifecycle handler, with httpGet, tcpSocket or grpc. */
    const Value *container; /* Its spec, for named ports. */
    const char *pod_ip;     /* The node's for a pod on its network; NULL while there is none. */
    Duration timeout;       /* 0 for none. */
    bool is_hook;           /* Any answer is then a success. */
} ProbeRequest;

/* Valid during the handler only. */
typedef struct {
    Result result;      /* Never RESULT_STEADY. */
    const char *output; /* What follows "Liveness probe failed: " and the like. */
    bool was_cut_short; /* RESULT_UNKNOWN, because the body of the answer did not arrive. */
    bool is_warning;    /* A success that is worth the event ProbeWarning: "Liveness probe warning: OUTPUT". */
} ProbeOutcome;

typedef void ProbeHandler(void *context, const ProbeOutcome *outcome);

/* on_done is called once, on a later turn of the loop and within the timeout. The call is then no more. */
ProbeCall *prober_start(Loop *loop, const ProbeRequest *request, ProbeHandler *on_done, void *context);
void prober_cancel(ProbeCall *call); /* Accepts NULL. */
