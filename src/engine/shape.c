#include "engine/shape.h"

#include "engine/key.h"

typedef enum { TALLY_SELECTING, TALLY_CARRIED, TALLY_OF_PORT, TALLY_OF_CLAIM } TallyKind;

PodTerm pod_term_resolve(const PodTerm *term, const Pod *pod)
{
    PodTerm resolved = *term;
    if (term->namespaces.n == 0 && term->namespace_selector.absent)
        resolved.namespaces = (Symbols){(Symbol *)&pod->meta.namespace, 1};
    return resolved;
}

bool shape_matches_term(const Shape *shape, const PodTerm *term)
{
    static const LabelSet no_labels;
    const Object *pod = &shape->example->meta;
    bool in_namespace =
        symbols_contain(term->namespaces, pod->namespace) ||
        selector_matches(&term->namespace_selector, shape->namespace_labels ? shape->namespace_labels : &no_labels);
    return in_namespace && selector_matches(&term->selector, pod->labels);
}

static PodTerms copy_terms(Arena *arena, PodTerms terms)
{
    PodTerms copy;
    span_reserve(arena, copy, terms.n);
    SPAN_EACH (term, terms) {
        *span_next(copy) = (PodTerm){
            .selector = selector_copy(arena, term->selector),
            .namespaces = symbols_copy(arena, term->namespaces),
            .namespace_selector = selector_copy(arena, term->namespace_selector),
            .topology_key = symbol_in(arena, term->topology_key),
            .weight = term->weight,
        };
    }
    return copy;
}

Candidates shapes_selected_by(Cluster *cluster, const Selector *selector, Arena *arena)
{
    if (!cluster->indexes_shapes) {
        CACHE_EACH (const Shape, shape, &cluster->shapes)
            label_index_add_labelled(&cluster->shapes_by_label, shape->example->meta.labels, shape);
        cluster->indexes_shapes = true;
    }
    return label_index_selected_by(&cluster->shapes_by_label, selector, arena);
}

static void count_in(Shape *shape, Tally *tally)
{
    span_push(shape->tallies, tally);
    tally->lowest_priority = MIN(tally->lowest_priority, shape->example->spec->priority);
}

/* Selecting tallies. */

static bool selects(const Tally *tally, const Shape *shape)
{
    SPAN_EACH (term, tally->terms) {
        if (!shape_matches_term(shape, term))
            return false;
    }
    return !(tally->skips_terminating && shape->example->meta.deleted);
}

static const Selector *first_selector(const Tally *tally)
{
    return &tally->terms.items[0].selector;
}

static Tally **place_in_shape(const Shape *shape, const Tally *tally)
{
    SPAN_EACH (place, shape->tallies) {
        if (*place == tally)
            return place;
    }
    return NULL;
}

bool shape_counts_in(const Shape *shape, const Tally *tally)
{
    return place_in_shape(shape, tally) != NULL;
}

static void release_selecting(void *entry)
{
    Tally *tally = entry;
    g_auto(Arena) arena = {0};
    label_index_remove_selecting(&tally->cluster->selecting_tallies, first_selector(tally), tally);
    Candidates shapes = shapes_selected_by(tally->cluster, first_selector(tally), &arena);
    SPAN_EACH (candidate, shapes) {
        Shape *shape = *candidate;
        Tally **place = place_in_shape(shape, tally);
        if (place)
            span_drop(shape->tallies, place);
    }
}

Tally *tally_selecting(Cluster *cluster, PodTerms terms, bool skips_terminating, Topology *topology, Scope *scope,
                       Arena *arena)
{
    KeyWriter writer = {.arena = arena};
    key_number(&writer, TALLY_SELECTING);
    key_number(&writer, skips_terminating);
    key_pointer(&writer, topology);
    key_pointer(&writer, scope);
    SPAN_EACH (term, terms)
        key_pod_term(&writer, term);
    Tally *tally = cache_find(&cluster->tallies, writer.key);
    if (tally)
        return tally;

    tally = tally_new(cluster, writer.key, topology, scope);
    tally->terms = copy_terms(&tally->entry.arena, terms);
    tally->skips_terminating = skips_terminating;
    label_index_add_selecting(&cluster->selecting_tallies, first_selector(tally), tally);
    arena_defer(&tally->entry.arena, release_selecting, tally);
    Candidates shapes = shapes_selected_by(cluster, first_selector(tally), arena);
    SPAN_EACH (candidate, shapes) {
        Shape *shape = *candidate;
        if (!selects(tally, shape))
            continue;
        count_in(shape, tally);
        SHAPE_EACH_RESIDENT (resident, shape)
            tally_count_pod(tally, resident->slot, 1);
    }
    return tally;
}

/* Carried and holding tallies. They cannot be made after the fact, so each shape pins its own. */

static void release_pin(void *entry)
{
    Tally *tally = entry;
    cache_unpin(&tally->cluster->tallies, &tally->entry);
}

static void count_in_own(Shape *shape, Tally *tally)
{
    cache_pin(&shape->cluster->tallies, &tally->entry);
    arena_defer(&shape->entry.arena, release_pin, tally);
    count_in(shape, tally);
}

static void release_carried(void *entry)
{
    Tally *tally = entry;
    label_index_remove_selecting(&tally->cluster->carried_tallies, first_selector(tally), tally);
}

static void carry(Shape *shape, PodTerms terms, Stance stance, int sign, Arena *arena)
{
    Cluster *cluster = shape->cluster;
    SPAN_EACH (written, terms) {
        PodTerm term = pod_term_resolve(written, shape->example);
        term.weight *= sign;
        KeyWriter writer = {.arena = arena};
        key_number(&writer, TALLY_CARRIED);
        key_number(&writer, stance);
        key_number(&writer, term.weight);
        key_pointer(&writer, term.topology_key);
        key_pod_term(&writer, &term);
        Tally *tally = cache_find(&cluster->tallies, writer.key);
        if (!tally) {
            tally = tally_new(cluster, writer.key, topology_get(cluster, term.topology_key, DIVIDE_BY_VALUE), NULL);
            tally->terms = copy_terms(&tally->entry.arena, (PodTerms){&term, 1});
            tally->stance = stance;
            cluster->setting_revision++; /* It may be aimed at any shape. */
            label_index_add_selecting(&cluster->carried_tallies, first_selector(tally), tally);
            arena_defer(&tally->entry.arena, release_carried, tally);
        }
        count_in_own(shape, tally);
    }
}

Tallies tallies_aimed_at(const Shape *shape, Arena *arena)
{
    Tallies aimed = {0};
    Candidates tallies = label_index_selecting(&shape->cluster->carried_tallies, shape->example->meta.labels, arena);
    SPAN_EACH (candidate, tallies) {
        if (selects(*candidate, shape))
            span_append(arena, aimed, *candidate);
    }
    return aimed;
}

#define PORT_KEY(port, address) \
    CACHE_KEY(TALLY_OF_PORT, (port)->port, (uintptr_t)(port)->protocol, (uintptr_t)(address))
#define CLAIM_KEY(namespace, name) CACHE_KEY(TALLY_OF_CLAIM, (uintptr_t)(namespace), (uintptr_t)(name))

/* The key's symbols live as long as the tally counts anything, since each pod that it counts holds them. */
static void hold(Shape *shape, CacheKey key)
{
    Cluster *cluster = shape->cluster;
    Tally *tally = cache_find(&cluster->tallies, key);
    if (!tally)
        tally = tally_new(cluster, key, topology_get(cluster, cluster->hostname_key, DIVIDE_BY_NODE), NULL);
    count_in_own(shape, tally);
}

Tally *tally_of_port(Cluster *cluster, const HostPort *port, Symbol address)
{
    return cache_find(&cluster->tallies, PORT_KEY(port, address));
}

Tally *tally_of_claim(Cluster *cluster, Symbol namespace, Symbol name)
{
    return cache_find(&cluster->tallies, CLAIM_KEY(namespace, name));
}

/* Shapes. */

static void join_tallies(Shape *shape, Arena *arena)
{
    const Pod *pod = shape->example;
    carry(shape, pod->spec->anti_affinity.required, STANCE_REPELS, 1, arena);
    carry(shape, pod->spec->affinity.required, STANCE_REQUIRES, 1, arena);
    carry(shape, pod->spec->affinity.preferred, STANCE_PREFERS, 1, arena);
    carry(shape, pod->spec->anti_affinity.preferred, STANCE_PREFERS, -1, arena);
    SPAN_EACH (port, pod->spec->host_ports) {
        hold(shape, PORT_KEY(port, port->ip));
        hold(shape, PORT_KEY(port, ANY_ADDRESS));
    }
    SPAN_EACH (claim, pod->spec->claims) {
        if (!claim->is_ephemeral)
            hold(shape, CLAIM_KEY(pod->meta.namespace, claim->name));
    }
    Candidates tallies = label_index_selecting(&shape->cluster->selecting_tallies, pod->meta.labels, arena);
    SPAN_EACH (tally, tallies) {
        if (selects(*tally, shape))
            count_in(shape, *tally);
    }
}

static void release_shape(void *entry)
{
    Shape *shape = entry;
    if (shape->cluster->last_shape == shape)
        shape->cluster->last_shape = NULL;
    if (shape->cluster->indexes_shapes)
        label_index_remove_labelled(&shape->cluster->shapes_by_label, shape->example->meta.labels, shape);
    labels_unref(shape->namespace_labels);
    pod_unref(shape->example);
    g_free(shape->tallies.items);
    g_free((char *)shape->rejection.message);
}

/* A change to them makes the index anew, so one shape's are good for the next. */
static const LabelSet *namespace_labels_of(const Cluster *cluster, Symbol name)
{
    if (cluster->last_shape && cluster->last_shape->example->meta.namespace == name)
        return cluster->last_shape->namespace_labels;
    const Object *namespace = catalog_get(cluster->catalog, KIND_NAMESPACE, SYMBOL_EMPTY, name);
    return namespace ? namespace->labels : NULL;
}

static Shape *shape_new(Cluster *cluster, CacheKey key, const Pod *pod, Arena *arena)
{
    const Object *meta = &pod->meta;
    Shape *shape = cache_add(&cluster->shapes, key, sizeof *shape);
    shape->entry.release = release_shape;
    shape->cluster = cluster;
    shape->example = pod_ref(pod);
    const LabelSet *namespace_labels = namespace_labels_of(cluster, meta->namespace);
    shape->namespace_labels = namespace_labels ? labels_ref(namespace_labels) : NULL;
    if (cluster->indexes_shapes)
        label_index_add_labelled(&cluster->shapes_by_label, meta->labels, shape);
    join_tallies(shape, arena);
    return shape;
}

Shape *shape_get(Cluster *cluster, const Pod *pod, Arena *arena)
{
    const Object *meta = &pod->meta;
    const uintptr_t words[] = {(uintptr_t)meta->namespace, (uintptr_t)meta->labels, (uintptr_t)pod->spec,
                               (uintptr_t)meta->owner.name, 2 * meta->owner.kind + (meta->deleted != INSTANT_UNSET)};
    Shape *shape = cluster->last_shape;
    if (shape && memcmp(shape->entry.key.items, words, sizeof words) == 0)
        return shape;
    CacheKey key = {(uintptr_t *)words, G_N_ELEMENTS(words)};
    shape = cache_find(&cluster->shapes, key);
    return cluster->last_shape = shape ? shape : shape_new(cluster, key, pod, arena);
}

void shape_renew_example(Shape *shape, const Pod *pod)
{
    const Pod *earlier = shape->example;
    shape->example = pod_ref(pod);
    pod_unref(earlier);
}

void shape_count_resident(Resident *resident, int sign)
{
    Shape *shape = resident->shape;
    if (sign > 0) {
        resident->next = shape->first_resident;
        resident->link = &shape->first_resident;
        shape->first_resident = resident;
        if (resident->next)
            resident->next->link = &resident->next;
    } else {
        *resident->link = resident->next;
        if (resident->next)
            resident->next->link = resident->link;
    }
    SPAN_EACH (tally, shape->tallies)
        tally_count_pod(*tally, resident->slot, sign);
}
