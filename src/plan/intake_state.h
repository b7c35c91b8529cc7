/* What the files of the intake share. intake.c gathers the input, and intake_stored.c takes the objects that a server
 * has stored. All others are drafts, which intake_body.c keeps and intake_draft.c admits. */
#pragma once
#include "api/pod_digest.h"
#include "base/table.h"
#include "doc/specimen.h"
#include "plan/intake.h"
#include "plan/intake_anatomy.h"
#include "registry/quota.h"
#include "registry/registry.h"

typedef struct Body Body;

/* What holds for every object of a form: see likeness.h. */
typedef struct {
    const Resource *resource;
    Kind kind;
    bool needs_tree;                       /* It has a place for a uid or a time, which no anatomy tells. */
    const Specimen *of_drafts, *of_stored; /* NULL until there is one. */
    Anatomy *anatomy; /* Comes with of_drafts in a kind that has replicas, unless a field has the wrong type. */
    Body *last_body;  /* Of a replica. The next often has it too. */
} FormNote;

/* An object of the input, while it is being added. */
typedef struct {
    Value *object; /* NULL for a Lookalike, which has parts instead. */
    const Parts *parts;
    uint32_t line;
    Arena *arena;
    const Resource *resource;
    Kind kind;
    FormNote *form; /* NULL when it has none. */
} Arrival;

/* A document that waits for admission. Replicas share one. */
struct Body {
    const Specimen *specimen; /* May be NULL. */
    Bytes bytes;              /* Its entries or, with no specimen, the document packed with lines. */
    const Object *model;      /* An object that it gave with no fault, which the others copy. */
};

/* One manifest of an object. */
typedef struct Draft {
    Body *body;
    const Resource *resource;
    Symbol node; /* This and the labels are NULL in a kind that has no replicas. */
    const LabelSet *labels;
    const char *file;
    uint32_t line;
    struct Draft *later;
} Draft;

/* An object of the input, which may come in several versions. */
typedef struct Entry {
    const Resource *resource;
    Kind kind;
    bool is_placed_by_option; /* No version of it names a namespace. */
    Symbol namespace;
    Symbol name;         /* Empty when it has none. */
    Draft *first, *last; /* What is to be applied over the stored version, if there is one. */
    Packed printed;      /* For on_stored. */
} Entry;

typedef SPAN(Entry *) Entries;

/* What creating a pod or a node gives, but for its identity. Zero where that is not known. */
typedef struct {
    PodDigest pod;
    Packed node;
} Digest;

struct Intake {
    IntakeOptions options;
    Faults *faults;
    Catalog *catalog;
    QuotaLedger *ledger; /* NULL where there is no quota. */
    Rng rng;
    Instant latest;
    size_t n_pods;
    size_t n_blanks_kept; /* By the specimens of stored objects. */
    const char *file;     /* A lasting copy of faults->file. */
    bool has_warned_of_operator;
    bool has_warned_of_no_history;
    bool has_warned_of_redaction;
    bool asked_pod_states_namespace;
    SPAN(const char *) files_with_nodes;

    Entries of_kind[KIND_OTHER + 1];   /* Until they are admitted. A stored object has one only for on_stored. */
    Entries in_order;                  /* Of the input. Only for on_stored. */
    Entries unlike_nodes, unlike_pods; /* Those that are no replica of an earlier one. */
    Table entries_by_name, bodies;
    size_t n_by_name[KIND_OTHER + 1]; /* How many of the entries that table has. */
    Symbols namespaces;               /* Those in use. */
    Table namespace_set;
    Symbol last_namespace;
    DigestReader digests;

    Arena arena;
    Arena scratch; /* For one entry. */
};

/* Puts a view in the catalog, and takes the caller's reference. */
void intake_put(Intake *intake, const Object *object);

/* Returns false after an error. Changes the object. */
bool intake_take_stored(Intake *intake, const Arrival *arrival);

/* Gives stored objects what trimming them by hand may have cut, once the priority classes and the time are known. */
void intake_complete_stored(Intake *intake);

/* The object must be entry's, and is changed. Returns whether it brings a new body for replicas to share. */
bool intake_keep_draft(Intake *intake, Entry *entry, const Arrival *arrival);
void intake_drop_drafts(Entry *entry);

/* The manifest as it was given, and after strict decoding. */
Value *intake_open_draft(Arena *arena, const Entry *entry, const Draft *draft);
Value *intake_decode_draft(Arena *arena, const Entry *entry, const Draft *draft, Faults *faults);
Value *intake_decode_by_specimen(Arena *arena, const Entry *entry, const Draft *draft); /* Or NULL. */

/* Applies entry's drafts in turn. One that has an error changes nothing. digest is from intake_ahead_take, or NULL. */
void intake_admit(Intake *intake, Entry *entry, const Digest *digest);

/* Whether views are all that is wanted of the objects, with no document to print or to annotate. */
static inline bool intake_wants_only_views(const Intake *intake)
{
    return !intake->options.on_stored && !intake->options.keeps_manifests;
}
