#include "engine/key.h"

void key_grow(KeyWriter *writer)
{
    CacheKey old = writer->key;
    writer->capacity = MAX(32, 2 * writer->capacity);
    writer->key.items = arena_take(writer->arena, writer->capacity * sizeof *old.items);
    if (old.n)
        memcpy(writer->key.items, old.items, old.n * sizeof *old.items);
}

void key_symbols(KeyWriter *writer, Symbols symbols)
{
    key_number(writer, symbols.n);
    SPAN_EACH (symbol, symbols)
        key_pointer(writer, *symbol);
}

void key_selector(KeyWriter *writer, const Selector *selector)
{
    key_number(writer, 2 * selector->n + selector->absent);
    SPAN_EACH (requirement, *selector) {
        key_pointer(writer, requirement->key);
        key_number(writer, requirement->op);
        key_symbols(writer, requirement->values);
    }
}

void key_node_selector(KeyWriter *writer, const NodeSelector *selector)
{
    key_number(writer, 2 * selector->n + selector->given);
    SPAN_EACH (term, *selector) {
        key_selector(writer, &term->labels);
        key_selector(writer, &term->fields);
    }
}

void key_tolerations(KeyWriter *writer, Tolerations tolerations)
{
    key_number(writer, tolerations.n);
    SPAN_EACH (toleration, tolerations) {
        key_pointer(writer, toleration->key);
        key_pointer(writer, toleration->value);
        key_number(writer, 2 * toleration->effect + toleration->any_value);
    }
}

void key_pod_term(KeyWriter *writer, const PodTerm *term)
{
    key_selector(writer, &term->selector);
    key_symbols(writer, term->namespaces);
    key_selector(writer, &term->namespace_selector);
}
