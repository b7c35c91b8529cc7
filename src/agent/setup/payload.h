/* The files of a ConfigMap, Secret, downwardAPI or projected volume. */
#pragma once
#include <sys/types.h>

#include "agent/setup/subject.h"

typedef struct {
    const char *path;
    Bytes content;
    mode_t mode;
    uid_t owner;
} PayloadFile;

typedef struct {
    SPAN(PayloadFile) files; /* By path, each once. */
    int64_t group;           /* The pod's fsGroup, or -1. */
} Payload;

/* The token for a serviceAccountToken source. */
typedef const char *TokenFinder(void *context, const Value *source, GError **error);

/* The sources of such a volume, each as in a projected one. NULL for a volume of another type. */
const Value *payload_sources(Arena *arena, const Value *volume);

bool payload_collect(Payload *payload, const Subject *pod, const Value *volume, TokenFinder *find_token, void *context,
                     GError **error);
