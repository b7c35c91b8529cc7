/* The content of berth's nftables table, and the script that leads from one content to another. It does no I/O. */
#pragma once
#include "base/ipv4.h"
#include "base/span.h"

#define RULES_TABLE "berth"

typedef struct {
    Address address; /* 0 for a node port, which is on every address of the node. */
    uint16_t port;
} Place;
typedef SPAN(Place) Places;

/* Where a Service is reached, and all that it may lead to. */
typedef struct {
    uint8_t protocol;
    Place place;
    Places backends;
} Frontend;

typedef enum { PART_SET, PART_CHAIN, PART_ELEMENT, PART_KINDS } PartKind;

typedef struct {
    const char *name;
    const char *head; /* What declares a set or a base chain. Of an element, its key. */
    const char *body; /* A chain's rules, a line each; all of a set's elements, or NULL; an element's verdict. */
} Part;

typedef struct {
    GTree *parts[PART_KINDS];
    GHashTable *frontends;
    size_t n_rules;
    Arena arena;
} Ruleset;

Ruleset *ruleset_new(void);
void ruleset_free(Ruleset *ruleset); /* Accepts NULL. */

/* The first of a name stands, and the result says whether this is it. Texts must last as the ruleset does. */
bool ruleset_add(Ruleset *ruleset, PartKind kind, Part part);
void ruleset_add_frontend(Ruleset *ruleset, Frontend frontend);

/* One transaction for nft, which is empty if nothing differs. With no before, it replaces whatever is there. */
GString *ruleset_script(const Ruleset *before, const Ruleset *after);

/* A connection that the kernel tracks. Its packets go where its first one went, whatever the rules say now. */
typedef struct {
    uint8_t protocol;
    Place asked, answering;
    bool was_answered;
} Flow;

/* Whether a flow must be forgotten, so that its next packet meets the rules of after. before may be NULL. */
bool ruleset_outdates(const Ruleset *before, const Ruleset *after, const Flow *flow, bool asks_this_node);

/* Whether the flows are worth a look: a frontend is new, or one for UDP has changed or gone. */
bool ruleset_may_outdate(const Ruleset *before, const Ruleset *after);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ruleset, ruleset_free)
