/* One request on its way through the server, as a series of steps.
 *
 * A step runs to its end without waiting, and either answers or suspends its call. What it takes from the scratch
 * arena is gone afterwards. A step that writes starts from the request and the stored object each time, so it can be
 * repeated whenever another write comes first. */
#pragma once
#include "registry/access/deed.h"
#include "server/form.h"
#include "server/route.h"
#include "server/state.h"

typedef struct Call Call;
typedef void Step(Call *call);

/* failure is NULL for a success. */
typedef void CallDone(void *context, const Call *call, const char *failure);

struct Call {
    Server *server;
    Exchange *exchange; /* NULL for the server's own calls, and once a watch has taken it. */
    CallDone *on_done;  /* For the server's own. */
    void *context;
    Arena arena; /* Lasts as long as the call. */
    Arena *scratch;
    Duration began;

    User user;          /* Has no name in the server's own calls. */
    bool has_caught_up; /* With the store, since the request came. */
    Target target;
    Route route;
    Collection *collection;
    Form form;
    bool is_dry_run;
    const Value *given; /* Stands for the body: an object, or DeleteOptions. */

    Step *step;
    bool is_suspended;
    GList link;            /* In the queue that it waits in. */
    bool takes_from_books; /* Its next write was admitted because something was still free. */
    int n_conflicts;
    const char *failure; /* Of the store. */

    /* The result of its last write, or what that removed; and its version. */
    const Record *record;
    int64_t revision;

    int status;
    const char *content_type;
    Value *answer; /* If NULL, the answer is in server->out. */
    SPAN(const char *) warnings;
};

/* A call of the server's own, on the object of a resource. Give it its first step with call_schedule. */
Call *call_new(Server *server, const Resource *resource, const char *namespace, const char *name);

/* Runs a step now. Not from within another. */
void call_run(Call *call, Step *step);

/* Suspends the call, and runs a step on the loop's next turn. */
void call_schedule(Call *call, Step *step);

/* Runs the steps that are due. With is_stopping, refuses their calls instead. */
void calls_run_due(Server *server, bool is_stopping);

/* Gives the text to append a JSON answer to. */
GString *call_answer(Call *call, int status);
void call_answer_value(Call *call, int status, Value *answer);
void call_answer_record(Call *call, int status);

/* Sends a Warning header with the answer. */
void call_warn(Call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);
void call_warn_of(Call *call, const char *text); /* Does nothing for NULL. */

/* Each is NULL where the request has none. */
const char *call_parameter(const Call *call, const char *name);
const char *call_header(const Call *call, const char *name);

/* The path of the object that the route names. */
const char *call_path(const Call *call);

/* What the registry needs to judge it. faults may be NULL for a rule that reports none. */
Request call_request(const Call *call, Faults *faults, Faults *refusals);
