/* Writes Events in the background. Repeats are folded, and events are dropped before they crowd out real work. */
#pragma once
#include "client/client.h"

typedef struct Recorder Recorder;

typedef struct {
    const Resource *resource;
    const char *namespace, *name, *uid;
    const char *field_path; /* "spec.containers{web}", or NULL. */
} Regarding;

typedef struct {
    Regarding regarding;
    const Regarding *related; /* Or NULL. */
    const char *source;       /* "default-scheduler", "deployment-controller", "kubelet". */
    const char *host;         /* A node's name for its own events, else NULL. */
    /* With an action it is written to events.k8s.io and repeats make a series, as kube-scheduler's do. With NULL it is
     * a core Event with a count, as those of the controllers and the kubelet are. */
    const char *action;
    const char *reason;
    const char *note; /* Cut to what the server takes. */
    bool is_warning;
} Event;

Recorder *recorder_new(Client *client);
void recorder_free(Recorder *recorder); /* Accepts NULL. */

/* Copies event. */
void recorder_add(Recorder *recorder, const Event *event);

/* Whether all is written, or given up. */
bool recorder_is_idle(const Recorder *recorder);
