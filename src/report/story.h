/* What the reports for people share: their setting, and the parts that both `plan` and `why` print. */
#pragma once
#include "plan/pending.h"
#include "report/page.h"

typedef struct {
    Page *page;
    World *world;
    uint64_t seed;
    const char *namespace;     /* That of -n, or "default". */
    const char *input_flags;   /* " -f a.yaml", for the commands that a report suggests. */
    const char *kubectl_flags; /* " --context prod", so that a fix goes to the cluster that was read. */
} Story;

/* "StatefulSet default/zk" */
const char *story_workload_name(Arena *arena, const WorkloadOutcome *workload);

/* "default/a, default/b and 7 more" */
const char *story_pod_names(Page *page, Pods pods, size_t limit);

/* "n1 x2, n2 and 3 more": where those of pods that have a node are. */
const char *story_placement(Page *page, Pods pods, size_t limit);

void story_heading(Page *page, const char *heading);

/* A line that begins with the mark of TONE_GOOD, TONE_WARNING or TONE_BAD. The caller ends it. */
void story_begin_verdict(Page *page, size_t indent, Tone tone);

/* kube-scheduler's message about a pod that it cannot place, or the reason why it was not judged. */
void story_print_message(Page *page, size_t indent, const Pod *pod, DecisionKind decision, const char *message);

/* A line with the command that explains workload, or for NULL every Pending pod. */
void story_suggest_why(const Story *story, size_t indent, const WorkloadOutcome *workload);

void story_print_notes(Page *page, const Note *notes, size_t n);
