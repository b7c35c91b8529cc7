/* What the kinds of probe share. */
#pragma once
#include "agent/probe/prober.h"
#include "net/dial.h"

struct ProbeCall {
    Loop *loop;
    Destination to;
    Duration timeout;
    bool is_hook;
    Timer *deadline;
    ProbeOutcome at_deadline; /* Each kind keeps it true to how far it has come. */
    ProbeHandler *on_done;
    void *context;
    Arena arena;
};

/* Calls the handler, and frees the call. */
void probe_finish(ProbeCall *call, ProbeOutcome outcome);

/* The same, on the loop's next turn. */
void probe_finish_soon(ProbeCall *call, ProbeOutcome outcome);

/* Each leaves it to the arena's clean-up to end what it has under way. */
void probe_by_http(ProbeCall *call, const Value *http_get);
void probe_by_grpc(ProbeCall *call, const Value *grpc);

/* The User-Agent: kube-probe/1.34. */
const char *probe_user_agent(ProbeCall *call);
