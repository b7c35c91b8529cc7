/* Runs a proposal on a world, by the very commands that the fix will show, and reads what came of it. */
#pragma once
#include "plan/fixes/proposal.h"
#include "plan/fixes/subject.h"

typedef struct {
    bool has_run; /* Every change was accepted. */
    bool helps;   /* More of the subject runs than before. */
    Fix fix;
    SubjectStanding standing;
    size_t pods_touched;
} Trial;

/* Call between world_mark and world_undo, on a settled world in which the subject stands as before says.
 * The fix borrows nothing from the world. */
Trial trial_run(World *world, const Subject *subject, const SubjectStanding *before, const Proposal *proposal,
                Arena *arena);
