#include "plan/intake_digest.h"

#include "base/hash.h"
#include "doc/entries.h"
#include "registry/variant.h"

enum { N_FAMILIES = 256 };

/* What the members of a family agree in. */
typedef struct {
    const Specimen *specimen;
    Symbol namespace;
    Bytes entries; /* Of the blanks that are not local. */
} Traits;

typedef struct {
    Traits traits; /* Zero in a free place. */
    Pattern pattern;
    Packed rest;    /* Of every member's digest. */
    uint64_t rival; /* The hash of the last pod that was of another family. */
    Arena arena;
} Family;

struct Digester {
    Request setting;
    GHashTable *local_blanks;    /* From a Specimen to a bool for each blank, or to NULL if it has no variants. */
    Family families[N_FAMILIES]; /* By their hashes. */
    Arena arena, scratch;
};

Digester *digester_new(const Request *setting)
{
    Digester *digester = g_new0(Digester, 1);
    digester->setting = *setting;
    digester->local_blanks = g_hash_table_new(NULL, NULL);
    return digester;
}

void digester_free(Digester *digester)
{
    for (size_t i = 0; i < N_FAMILIES; i++)
        arena_clear(&digester->families[i].arena);
    g_hash_table_unref(digester->local_blanks);
    arena_clear(&digester->arena);
    arena_clear(&digester->scratch);
    g_free(digester);
}

/* object is decoded and lives in home. Returns whether it has no fault. */
static bool create(const Digester *digester, const Draft *draft, Value *object, Arena *home)
{
    g_auto(Faults) faults = {0};
    Request request = digester->setting;
    request.rng = &(Rng){0};
    request.arena = home;
    request.faults = &faults;
    return registry_create(&request, draft->resource, object) && faults.warnings.n == 0;
}

static Digest digest_alone(Digester *digester, const Entry *entry, Arena *arena)
{
    Arena *scratch = &digester->scratch;
    g_auto(Faults) faults = {0};
    Value *object = intake_decode_draft(scratch, entry, entry->first, &faults);
    if (faults.errors.n + faults.warnings.n > 0 || !create(digester, entry->first, object, scratch))
        return (Digest){0};
    if (entry->kind == KIND_NODE)
        return (Digest){.node = object_pack(arena, object)};
    return (Digest){.pod = pod_digest_new(arena, scratch, object)};
}

static const bool *find_local_blanks(Digester *digester, const Specimen *specimen)
{
    Arena *scratch = &digester->scratch;
    Value *sample = specimen_decoded_sample(scratch, specimen);
    if (!sample)
        return NULL;
    Pattern pattern = variant_pattern(scratch, sample);
    bool *is_local = specimen_new_choice(&digester->arena, specimen);
    SPAN_EACH (part, pattern.parts)
        specimen_choose(specimen, is_local, sample, part->value);
    return pattern.parts.n > 0 ? is_local : NULL;
}

static const bool *local_blanks_of(Digester *digester, const Specimen *specimen)
{
    void *is_local = NULL;
    if (specimen && !g_hash_table_lookup_extended(digester->local_blanks, specimen, NULL, &is_local)) {
        is_local = (void *)find_local_blanks(digester, specimen);
        g_hash_table_insert(digester->local_blanks, (void *)specimen, is_local);
    }
    return is_local;
}

static bool is_member(const Family *family, const Traits *traits)
{
    return family->traits.specimen == traits->specimen && family->traits.namespace == traits->namespace &&
           entries_equal(family->traits.entries, traits->entries);
}

/* Returns false, with the place left free, if the pod has a fault. */
static bool found_family(Digester *digester, Family *family, const Traits *traits, const Entry *entry)
{
    Arena *arena = &family->arena;
    arena_reset(arena);
    family->traits = (Traits){0};
    Value *pod = intake_decode_by_specimen(arena, entry, entry->first);
    if (!pod)
        return false;
    family->pattern = variant_pattern(arena, pod);
    if (!create(digester, entry->first, pod, arena))
        return false;
    family->rest = pod_digest_new(arena, &digester->scratch, pod).rest;
    family->traits = *traits;
    family->traits.entries.data = arena_copy(arena, traits->entries.data, traits->entries.size);
    return true;
}

/* NULL at the first sight of one, since it may well be the last. */
static const Family *family_of(Digester *digester, const Entry *entry, const bool *is_local)
{
    const Body *body = entry->first->body;
    const Traits traits = {body->specimen, entry->namespace,
                           specimen_unchosen(&digester->scratch, body->specimen, is_local, body->bytes)};
    uint64_t hash = hash_bytes(traits.entries.data, traits.entries.size);
    hash = hash_pointer(hash_pointer(hash, traits.specimen), traits.namespace);
    Family *family = &digester->families[hash % N_FAMILIES];
    bool has_come_before = family->rival == hash, is_known = is_member(family, &traits);
    family->rival = is_known ? 0 : hash;
    return is_known || (has_come_before && found_family(digester, family, &traits, entry)) ? family : NULL;
}

static PodDigest digest_variant(Digester *digester, const Entry *entry, Arena *arena)
{
    const Draft *draft = entry->first;
    const Body *body = draft->body;
    const bool *is_local = local_blanks_of(digester, body->specimen);
    const Family *family = is_local ? family_of(digester, entry, is_local) : NULL;
    Request request = digester->setting;
    request.arena = &digester->scratch;
    const ReplicaIdentity identity = {.name = entry->name, .node = draft->node, .labels = draft->labels};
    if (!family || !specimen_refill(request.arena, body->specimen, is_local, family->pattern.pod, body->bytes) ||
        !variant_create(&request, &family->pattern, &identity))
        return (PodDigest){0};
    return (PodDigest){pod_digest_essence(arena, request.arena, family->pattern.pod), packed_copy(arena, family->rest)};
}

Digest digester_digest(Digester *digester, const Entry *entry, Arena *arena)
{
    if (!entry->first || entry->first->later || !*entry->name)
        return (Digest){0};
    arena_reset(&digester->scratch);
    PodDigest variant = entry->kind == KIND_POD ? digest_variant(digester, entry, arena) : (PodDigest){0};
    return variant.essence.bytes ? (Digest){.pod = variant} : digest_alone(digester, entry, arena);
}
