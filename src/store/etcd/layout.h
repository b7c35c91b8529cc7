/* Where a store lies in etcd: its keys behind a prefix, and before them a few of its own, the marks. */
#pragma once
#include "store/etcd/members.h"

typedef struct {
    const char *prefix;
    KeyRange keys, marks, all;
    /* Holds the format and the offset. It is created anew with each cluster, and touched to fence off writes. */
    const char *format;
    const char *ticket, *guard; /* Each write names itself in one of these: in guard if it is guarded. */
    const char *secrets;
    const char *restore; /* There in place of format while a restore is under way. */
} Layout;

/* What the format mark says. */
typedef struct {
    int64_t birth;  /* The revision of etcd at which it was created. */
    int64_t offset; /* The store's revisions are those of etcd plus this. */
} Origin;

Layout layout_new(Arena *arena, const char *prefix);

/* The store's name for an entry, or NULL if that is none of its keys. */
const char *layout_key_of(const Layout *layout, const Etcd__Entry *entry, Arena *arena);

const Etcd__Entries *layout_read_marks(const Layout *layout, Members *members, Arena *arena, GError **error);

/* Refuses marks of no cluster, of a newer format, and of a restore that did not finish. */
bool layout_read_origin(const Layout *layout, const Etcd__Entries *marks, Origin *origin, GError **error);
const char *layout_format_text(Arena *arena, int64_t offset);

bool layout_has_keys(const Layout *layout, Members *members, bool *has_keys, GError **error);

/* Reads the origin, once it has marked a prefix that is unused. */
bool layout_open(const Layout *layout, Members *members, Origin *origin, GError **error);
