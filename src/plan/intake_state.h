/* What the files of the intake share. intake.c gathers the input, intake_stored.c takes the objects that a server has
 * stored, and intake_draft.c keeps and admits all others. */
#pragma once
#include "base/table.h"
#include "plan/intake.h"
#include "registry/quota.h"
#include "registry/registry.h"

/* A document that waits for admission. Pods that differ only in name and nodeName share one. */
typedef struct {
    Packed document;  /* With lines. */
    const Pod *model; /* A pod that it gave with no fault, which the others copy. */
} Body;

/* One manifest of an object. */
typedef struct Draft {
    Body *body;
    const Resource *resource;
    const char *node; /* Of a pod; else "". */
    const char *file;
    uint32_t line;
    struct Draft *later;
} Draft;

/* An object of the input, which may come in several versions. */
typedef struct Entry {
    const Resource *resource;
    Kind kind;
    Symbol namespace;
    const char *name;         /* "" when it has none. */
    Draft *first, *last;      /* What is to be applied over the stored version, if there is one. */
    bool is_placed_by_option; /* No version of it names a namespace. */
    Packed printed;           /* For on_stored. */
} Entry;

typedef SPAN(Entry *) Entries;

struct Intake {
    IntakeOptions options;
    Faults *faults;
    Catalog *catalog;
    QuotaLedger *ledger;
    Rng rng;
    Instant latest;
    size_t n_pods;
    const char *file; /* A lasting copy of faults->file. */
    bool has_warned_of_operator;
    bool has_warned_of_no_history;
    bool has_warned_of_redaction;
    bool asked_pod_states_namespace;
    SPAN(const char *) files_with_nodes;

    Entries entries; /* In the order of the input. A stored object has one only for on_stored. */
    Entries of_kind[KIND_OTHER + 1];
    Table entries_by_name, bodies;
    Symbols namespaces; /* Those in use. */
    Table namespace_set;

    Arena arena;
    Arena scratch; /* For one entry. */
};

/* Puts a view in the catalog, and takes the caller's reference. */
void intake_put(Intake *intake, const Object *object);

/* Returns false after an error. Changes object. */
bool intake_take_stored(Intake *intake, const Resource *resource, Kind kind, Value *object, Arena *arena);

/* Gives stored objects what trimming them by hand may have cut, once the priority classes and the time are known. */
void intake_complete_stored(Intake *intake);

/* object must be entry's. Changes object. */
void intake_keep_draft(Intake *intake, Entry *entry, const Resource *resource, Value *object, Arena *arena);

/* Applies entry's drafts in turn. One that has an error changes nothing. */
void intake_admit(Intake *intake, Entry *entry);
