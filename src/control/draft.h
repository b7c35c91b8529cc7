/* The next status of an object. It is written only if it comes to differ, and then as just the difference. */
#pragma once
#include "control/controller.h"
#include "control/documents.h"

typedef struct {
    Pass *pass;
    const Object *object;
    const Value *document, *written; /* The object as it is, and its status. */
    Value *status;
} Draft;

Draft draft_of_status(Pass *pass, const Object *object);

/* A count that is absent is 0, and a text that is absent is "". */
int64_t draft_count(const Draft *draft, const char *key);
void draft_set_count(const Draft *draft, const char *key, int64_t count);
void draft_set_text(const Draft *draft, const char *key, const char *text);

/* NULL when there is none of that type. */
Value *draft_condition(const Draft *draft, const char *type);
bool draft_condition_is_true(const Draft *draft, const char *type);

/* Puts condition last, in place of any of its type. lastTransitionTime moves only with its status. stamp names another
 * member that gets the time, or is NULL. */
void draft_set_condition(const Draft *draft, Condition condition, const char *stamp);
void draft_drop_condition(const Draft *draft, const char *type);

/* Returns whether there was anything to write. */
bool draft_write(const Draft *draft);
