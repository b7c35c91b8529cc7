#include "control/storage/claim_protection.h"

#include "control/controller.h"

bool claim_is_in_use(const Catalog *catalog, const Object *claim, Arena *arena)
{
    CATALOG_EACH (Pod, pod, catalog_in_namespace(catalog, KIND_POD, claim->namespace)) {
        SPAN_EACH (use, pod->spec->claims) {
            if (*pod->node && g_str_equal(pod_claim_name(arena, pod, use), claim->name))
                return true;
        }
    }
    return false;
}

static void release_claim(Pass *pass, const Object *claim)
{
    if (claim && claim->deleted && !pass_is_live(pass) && !claim_is_in_use(pass->catalog, claim, pass->arena))
        pass_delete(pass, claim, CAUSE_CLEANUP, "");
}

static void mark_terminating_claims(Control *control, const Pod *pod)
{
    SPAN_EACH (use, pod->spec->claims) {
        const Object *claim = catalog_find(control->catalog, KIND_CLAIM, pod->meta.namespace,
                                           pod_claim_name(&control->scratch, pod, use));
        if (claim && claim->deleted)
            agenda_mark(control->agenda, key_of(claim));
    }
}

/* A StatefulSet makes a new claim for a pod that waits. Its claims have its name in theirs. */
static void mark_stateful_sets(Control *control, const Object *claim)
{
    CATALOG_EACH (Workload, set, catalog_in_namespace(control->catalog, KIND_STATEFUL_SET, claim->namespace)) {
        if (set->stateful.claim_templates.n > 0 && strstr(claim->name, set->meta.name)) {
            roster_forget_slots(rosters_find(&control->rosters, key_of(&set->meta)));
            agenda_mark(control->agenda, key_of(&set->meta));
        }
    }
}

static void observe_claim_use(Control *control, const Object *before, const Object *after)
{
    if (!after && before->kind == KIND_POD)
        mark_terminating_claims(control, (const Pod *)before);
    else if (!after && before->owner.kind != KIND_POD)
        mark_stateful_sets(control, before);
}

const Controller claim_protection = {KIND_CLAIM, release_claim, observe_claim_use, WATCH(KIND_POD) | WATCH(KIND_CLAIM)};
