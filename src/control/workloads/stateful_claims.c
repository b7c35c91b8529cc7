#include "control/workloads/stateful_claims.h"

#include "control/documents.h"
#include "control/workloads/stateful_set.h"

const char *stateful_claim_name(Arena *arena, const char *template_name, const char *pod_name)
{
    return arena_printf(arena, "%s-%s", template_name, pod_name);
}

static const Object *find_claim(const Pass *pass, const Workload *set, const char *template_name, const char *pod_name)
{
    return catalog_find(pass->catalog, KIND_CLAIM, set->meta.namespace,
                        stateful_claim_name(pass->arena, template_name, pod_name));
}

bool stateful_claims_are_missing(const Pass *pass, const Workload *set, const char *pod_name)
{
    SPAN_EACH (name, set->stateful.claim_templates) {
        if (!find_claim(pass, set, *name, pod_name))
            return true;
    }
    return false;
}

void stateful_claims_create(Pass *pass, const Workload *set, const char *pod_name)
{
    if (!stateful_claims_are_missing(pass, set, pod_name))
        return;
    Arena *arena = pass->arena;
    const Object *meta = &set->meta;
    const Value *spec = value_get(object_document(arena, meta), "spec");
    VALUE_EACH (template, value_get(spec, "volumeClaimTemplates")) {
        const char *template_name = value_text_at(template, "metadata.name");
        if (find_claim(pass, set, template_name, pod_name))
            continue;
        const char *name = stateful_claim_name(arena, template_name, pod_name);
        Value *claim = document_from_template(arena, KIND_CLAIM, template, name, meta);
        if (!pass_is_live(pass) || !set->stateful.takes_claims_along)
            value_remove(value_get(claim, "metadata"), "ownerReferences");
        VALUE_EACH (label, value_at(spec, "selector.matchLabels"))
            document_label(arena, claim, label->key, value_text(label));
        pass_create(pass, KIND_CLAIM, claim, 1);
        pass_on_success(pass, meta, "SuccessfulCreate", "create Claim {name} Pod %s in StatefulSet %s success",
                        pod_name, meta->name);
        pass_on_failure(pass, meta, "FailedCreate",
                        "create Claim {name} for Pod %s in StatefulSet %s failed error: {error}", pod_name, meta->name);
    }
}

bool stateful_claims_are_going(const Pass *pass, const Workload *set, const char *pod_name)
{
    SPAN_EACH (name, set->stateful.claim_templates) {
        const Object *claim = find_claim(pass, set, *name, pod_name);
        if (claim && (claim->deleted || (claim->owner.kind == KIND_POD && g_str_equal(claim->owner.name, pod_name))))
            return true;
    }
    return false;
}

static const Object *due_owner(const Workload *set, const Pod *pod)
{
    if (set->stateful.sheds_claims && !stateful_set_wants(set, stateful_set_ordinal(set, pod->meta.name)))
        return &pod->meta;
    return set->stateful.takes_claims_along ? &set->meta : NULL;
}

void stateful_claims_assign(Pass *pass, const Workload *set, const Pod *pod)
{
    SPAN_EACH (name, set->stateful.claim_templates) {
        const Object *claim = find_claim(pass, set, *name, pod->meta.name), *owner = due_owner(set, pod);
        if (!claim || claim->deleted || claim->owner.uid == (owner ? owner->uid : SYMBOL_EMPTY))
            continue;
        Symbol holder = claim->owner.uid;
        if (!*holder || holder == set->meta.uid || holder == pod->meta.uid) /* Another's claim is left alone. */
            pass_set_owner(pass, claim, owner);
    }
}
