#include "api/taint.h"

#include "base/text.h"

static const char *const effect_names[] = {"", "NoSchedule", "PreferNoSchedule", "NoExecute", "Unknown"};

Effect effect_named(const char *name)
{
    Effect effect = EFFECT_ANY;
    while (effect < EFFECT_UNKNOWN && !text_equal(effect_names[effect], name))
        effect++;
    return effect;
}

const char *effect_name(Effect effect)
{
    return effect_names[effect];
}

static Taint read_taint(Arena *arena, const Value *item)
{
    return (Taint){
        .key = symbol_in(arena, value_text_at(item, "key")),
        .value = symbol_in(arena, value_text_at(item, "value")),
        .effect = effect_named(value_text_at(item, "effect")),
    };
}

Taints taints_read(Arena *arena, const Value *list)
{
    Taints taints;
    span_reserve(arena, taints, value_count(list));
    VALUE_EACH (item, list)
        *span_next(taints) = read_taint(arena, item);
    return taints;
}

bool toleration_is_understood(const Value *toleration)
{
    const char *name = value_text(value_get(toleration, "operator"));
    return !*name || text_equal(name, "Equal") || text_equal(name, "Exists");
}

Tolerations tolerations_read(Arena *arena, const Value *list)
{
    Tolerations tolerations;
    span_reserve(arena, tolerations, value_count(list));
    VALUE_EACH (item, list) {
        if (!toleration_is_understood(item))
            continue;
        Taint taint = read_taint(arena, item);
        const Value *seconds = value_get(item, "tolerationSeconds");
        *span_next(tolerations) = (Toleration){
            .key = taint.key,
            .value = taint.value,
            .effect = taint.effect,
            .any_value = value_text_is(value_get(item, "operator"), "Exists"),
            .has_seconds = seconds != NULL,
            .seconds = value_int(seconds, 0),
        };
    }
    return tolerations;
}

const Toleration *tolerations_match(Tolerations tolerations, const Taint *taint)
{
    SPAN_EACH (toleration, tolerations) {
        if ((toleration->effect == EFFECT_ANY || toleration->effect == taint->effect) &&
            (!*toleration->key || toleration->key == taint->key) &&
            (toleration->any_value || toleration->value == taint->value))
            return toleration;
    }
    return NULL;
}

const Taint *taints_first_repelling(Taints taints, Tolerations tolerations)
{
    SPAN_EACH (taint, taints) {
        if (taint_repels(taint) && !tolerations_match(tolerations, taint))
            return taint;
    }
    return NULL;
}

const Taint *taints_first_evicting(Taints taints, Tolerations tolerations)
{
    SPAN_EACH (taint, taints) {
        if (taint->effect == EFFECT_NO_EXECUTE && !tolerations_match(tolerations, taint))
            return taint;
    }
    return NULL;
}

const Taint *taints_find(Taints taints, const char *key, Effect effect)
{
    SPAN_EACH (taint, taints) {
        if ((effect == EFFECT_ANY || taint->effect == effect) && g_str_equal(taint->key, key))
            return taint;
    }
    return NULL;
}

bool taints_equal(Taints a, Taints b)
{
    for (size_t i = 0; a.n == b.n && i < a.n; i++) {
        const Taint *x = &a.items[i], *y = &b.items[i];
        if (x->key != y->key || x->value != y->value || x->effect != y->effect)
            return false;
    }
    return a.n == b.n;
}

const char *taint_format(Arena *arena, const Taint *taint)
{
    return arena_printf(arena, "%s%s%s:%s", taint->key, *taint->value ? "=" : "", taint->value,
                        effect_name(taint->effect));
}
