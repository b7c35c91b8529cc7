/* Pods that are alike to the scheduler share a shape, so a selector is matched once for all of them.
 *
 * A shape's pods count in tallies of three kinds:
 * - selecting: the pods that a new pod's term or spread constraint matches. Made when first asked for.
 * - carried: the pods that have a given term of their own, which acts on each new pod that it matches.
 * - holding: the pods that hold a host port or a claim. */
#pragma once
#include "engine/engine.h"
#include "engine/tally.h"

typedef SPAN(Tally *) Tallies;

typedef struct KeptDossier KeptDossier;

struct Shape {
    CacheEntry entry;
    Cluster *cluster;
    const Pod *example;               /* Only its namespace, labels, owner, spec and whether it terminates count. */
    const LabelSet *namespace_labels; /* NULL when the namespace is unknown. */
    Resident *first_resident;         /* Of its bound pods. */
    Tallies tallies;
    KeptDossier *dossier; /* May be NULL. */

    /* What held at a revision of the cluster, for the next replica. */
    uint64_t no_fit_at, rejected_at;
    Rejection rejection; /* Its message is on the heap. */
};

/* resident points at each of the shape's bound pods. */
#define SHAPE_EACH_RESIDENT(resident, shape) \
    for (const Resident *resident = (shape)->first_resident; resident; (resident) = (resident)->next)

Shape *shape_get(Cluster *cluster, const Pod *pod, Arena *arena);

/* pod is of this shape. Taking it for the example lets an earlier version go. */
void shape_renew_example(Shape *shape, const Pod *pod);

/* Adds a bound pod to its shape's tallies (1), or takes it out (-1). */
void shape_count_resident(Resident *resident, int sign);

/* At least the shapes whose labels selector matches. */
Candidates shapes_selected_by(Cluster *cluster, const Selector *selector, Arena *arena);

bool shape_counts_in(const Shape *shape, const Tally *tally);

/* A term of pod's, with its namespace filled in where it names none. It borrows from both. */
PodTerm pod_term_resolve(const PodTerm *term, const Pod *pod);

/* term is resolved. */
bool shape_matches_term(const Shape *shape, const PodTerm *term);

/* Counts the pods that match all of terms, which are resolved. */
Tally *tally_selecting(Cluster *cluster, PodTerms terms, bool skips_terminating, Topology *topology, Scope *scope,
                       Arena *arena);

/* The carried tallies whose term matches shape. A preference's weight is negative where it repels. */
Tallies tallies_aimed_at(const Shape *shape, Arena *arena);

/* Stands for every address that a port is held on; SYMBOL_EMPTY means only the wildcard. */
#define ANY_ADDRESS NULL

/* Each counts by node, and is NULL when no pod has held the thing of late. */
Tally *tally_of_port(Cluster *cluster, const HostPort *port, Symbol address);
Tally *tally_of_claim(Cluster *cluster, Symbol namespace, Symbol name);
