/* `-o html`: one page that holds its own data, style and script, and may load nothing else.
 *
 *   island.c    the data: one JSON object, whose shape data.d.ts gives
 *   cluster.c   its nodes and pods
 *   plan.c      what it says of a plan
 *   audit.c     and of an audit
 *   document.c  page.html, with the data, page.css and the scripts put in */
#pragma once
#include "plan/audit/audit.h"
#include "plan/rehearsal.h"
#include "report/story.h"

/* The nodes and unfinished pods of one moment, in the order of arrival. Its arena holds a reference to each. */
typedef struct {
    Objects nodes, pods;
} Snapshot;

Snapshot snapshot_take(const World *world, Arena *arena);

/* before is the cluster as given or, with a rehearsal, as it stood before the first step. rehearsal may be NULL. */
void html_write_plan(const Story *story, const Outcome *outcome, const Rehearsal *rehearsal, Snapshot before);
void html_write_audit(const Story *story, const Audit *audit);
