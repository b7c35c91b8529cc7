/* What the files of the steps share.
 *
 *   words.c      splits a command as a shell would
 *   flags.c      reads kubectl's flags
 *   selection.c  reads which objects a command names
 *   lookup.c     finds them
 *   update.c     the API server: takes a changed object
 *   step.c       the list of commands; each other file has one family of them */
#pragma once
#include "api/field_selector.h"
#include "base/error.h"
#include "plan/step.h"
#include "plan/world_state.h"

typedef SPAN(const char *) Words;

/* The flags that bear on the outcome. Any command takes those that do not, such as --context. */
typedef enum {
    OPTION_NAMESPACE,
    OPTION_DRY_RUN,
    OPTION_SELECTOR,
    OPTION_FIELD_SELECTOR,
    OPTION_ALL,
    OPTION_ALL_NAMESPACES,
    OPTION_FILENAME,
    OPTION_RECURSIVE,
    OPTION_OVERWRITE,
    OPTION_FORCE,
    OPTION_GRACE_PERIOD,
    OPTION_IGNORE_DAEMON_SETS,
    OPTION_DELETE_EMPTY_DIR,
    OPTION_DISABLE_EVICTION,
    OPTION_POD_SELECTOR,
    OPTION_SKIP_WAIT,
    OPTION_REPLICAS,
    OPTION_CURRENT_REPLICAS,
    OPTION_CASCADE,
    OPTION_IGNORE_NOT_FOUND,
    OPTION_PATCH,
    OPTION_TYPE,
    OPTION_SUBRESOURCE,
    OPTION_CONTAINERS,
    OPTION_LIMITS,
    OPTION_REQUESTS,
    OPTION_TO_REVISION,
    OPTION_LIKE,
    OPTION_COUNT,
    OPTIONS,
} StepOption;

#define TAKES(option) (1U << OPTION_##option)
#define TAKES_FILES (TAKES(FILENAME) | TAKES(RECURSIVE))

typedef struct {
    const Resource *resource;
    const char *name; /* NULL for all that the selectors match. */
} Reference;

/* One step, being parsed. */
typedef struct {
    Step *step;
    Arena *arena;
    GError **error;
} Parse;

/* One step, being carried out. */
typedef struct {
    World *world;
    const Step *step;
    const StepFiles *files;
    Arena *arena;
    GError **error;
} Run;

typedef struct {
    const char *name; /* One word or two. */
    const char *usage;
    uint32_t options;
    bool (*parse)(const Parse *parse, Words arguments);
    bool (*run)(const Run *run); /* Need not settle the world at its end. */
} StepVerb;

struct Step {
    const char *text, *namespace;
    const StepVerb *verb;
    const char *options[OPTIONS]; /* As last given, or NULL. A switch that is off is NULL too. */
    Words files;
    SPAN(Reference) references;
    Selector selector;
    FieldTerms fields;
    const void *detail; /* The verb's own. */
};

extern const StepVerb add_nodes_verb, annotate_verb, apply_verb, cordon_verb, delete_verb, drain_verb, fail_nodes_verb,
    label_verb, patch_verb, pause_verb, restart_verb, resume_verb, scale_verb, set_image_verb, set_resources_verb,
    taint_verb, uncordon_verb, undo_verb, status_verb;

/* Each sets the error of a Parse or a Run, and is false. */
#define parse_fail(parse, ...) error_set((parse)->error, BERTH_ERROR_USAGE, __VA_ARGS__)
#define run_fail(run, ...) error_set((run)->error, BERTH_ERROR_INPUT, __VA_ARGS__)

/* step.c */
const char *step_suggestion(Arena *arena, const char *meant); /* "; did you mean X?", or "" for NULL. */
void run_remark(const Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* words.c */
bool words_split(const Parse *parse, const char *command, Words *words);
Words words_of_list(Arena *arena, const char *list); /* a,b,c */

/* flags.c */
bool flags_take(const Parse *parse, Words words, Words *arguments, uint32_t *given);
bool flags_check(const Parse *parse, uint32_t given); /* Against what the verb takes. */
int64_t flags_number(const Step *step, StepOption option, int64_t fallback);

/* selection.c. Reads TYPE NAME..., TYPE/NAME... or TYPE,TYPE, with the flags that select. */
typedef enum { NEEDS_NAMES, TYPE_MEANS_ALL } Reach;
bool selection_parse(const Parse *parse, Words arguments, Reach reach);
bool selection_parse_nodes(const Parse *parse, Words names);
bool selection_parse_labels(const Parse *parse, StepOption option, Selector *selector);

/* For a command whose arguments end in changes, such as KEY=VALUE or KEY-: reads the rest, and gives those. */
bool selection_parse_before_changes(const Parse *parse, Words arguments, const char *marks, Words *changes);

/* lookup.c. The run's arena holds a reference to each. */
bool lookup_selected(const Run *run, Objects *objects);
const Object *lookup_named(const Run *run, Kind kind, const char *namespace, const char *name);
const char *lookup_name(Arena *arena, const Object *object); /* deployment "web" */

/* update.c. An Edit changes document, which is the object's. */
typedef bool Edit(const Run *run, const Object *object, Value *document);
bool update_selected(const Run *run, Edit *edit);

/* Makes the errors the run's, and the warnings remarks. Returns whether there was no error. */
bool update_report(const Run *run, const Faults *faults);

/* apply.c. Gives sink each object of the step's files. */
void apply_read_files(const Run *run, ObjectSink *sink, void *context, Faults *faults);
bool apply_selects(const Run *run, const Value *manifest, Arena *arena, Faults *faults); /* By -l and -n. */

/* scale.c */
bool scale_check_kind(const Run *run, const Object *object);
