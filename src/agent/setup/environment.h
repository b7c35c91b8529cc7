/* A container's variables, and $(NAME) in its command. */
#pragma once
#include "agent/setup/subject.h"

typedef struct {
    GHashTable *by_name;
    SPAN(Runtime__V1__KeyValue *) in_order;
} Environment;

/* Lives in arena, and borrows the text that it is given. */
Environment *environment_new(Arena *arena);
void environment_set(Environment *environment, Arena *arena, const char *name, const char *value);

/* Adds the variables that lead to a Service. One with no cluster IP has none. */
void environment_link(Environment *environment, Arena *arena, const Value *service);

/* Adds envFrom and then env, each over what came before. */
bool environment_fill(Environment *environment, const Subject *pod, const Value *container, GError **error);

/* $(NAME) stays as it is where there is no such variable, and $$ is one $. Unless missing is NULL, *missing gets a name
 * that was unset or empty. */
char *environment_expand(const Environment *environment, Arena *arena, const char *text, const char **missing);
