/* The two changes to a pod that have subresources of their own: an ephemeral container, and new resources. */
#include "api/resources.h"
#include "api/validation/areas.h"

static bool check_not_static(const Checker *checker, const Field *spec, const char *ban)
{
    bool is_static = value_get(value_at(checker->old, "metadata.annotations"), "kubernetes.io/config.mirror");
    if (is_static)
        refuse_as(FAULT_FORBIDDEN, checker, spec, "%s", ban);
    return !is_static;
}

void check_ephemeral_change(const Checker *checker, const Field *spec)
{
    if (!check_not_static(checker, spec, "static pods do not support ephemeral containers"))
        return;
    const Field *containers = FIELD(spec, "ephemeralContainers");
    g_auto(Seen) kept = {0};
    seen_add_all(&kept, containers->value, "name");
    VALUE_EACH (before, value_at(checker->old, "spec.ephemeralContainers")) {
        const char *name = value_text_at(before, "name");
        const Value *after = seen_find(&kept, name);
        if (!value_equal(before, after))
            refuse_as(FAULT_FORBIDDEN, checker, containers, "existing ephemeral containers \"%s\" may not be %s", name,
                      after ? "changed" : "removed");
    }
}

/* Whether a has something that b lacks or differs in, other than CPU and memory. */
static bool differs_in_fixed_amounts(const Value *a, const Value *b)
{
    VALUE_EACH (amount, a) {
        if (!g_strv_contains(WORDS("cpu", "memory"), amount->key) && !value_equal(amount, value_get(b, amount->key)))
            return true;
    }
    return false;
}

static void check_resized_side(const Checker *checker, const Field *spec, const Field *amounts, const Value *old)
{
    VALUE_EACH (amount, old) {
        if (!field_has(amounts, amount->key)) {
            refuse_as(FAULT_FORBIDDEN, checker, amounts, "resource %s cannot be removed", amounts->key);
            return;
        }
    }
    if (differs_in_fixed_amounts(amounts->value, old))
        refuse_as(FAULT_FORBIDDEN, checker, spec, "only cpu and memory resources are mutable");
}

static void check_resized_container(const Checker *checker, const Field *container, const Value *old)
{
    const Field *spec = container->parent->parent, *resources = FIELD(container, "resources");
    const Value *before = value_get(old, "resources");
    if (!field_is(container, "name", value_text_at(old, "name"))) {
        refuse_as(FAULT_FORBIDDEN, checker, FIELD(container, "name"),
                  "containers may not be renamed or reordered on resize");
        return;
    }
    if (value_equal(resources->value, before))
        return;
    if (g_str_equal(container->parent->key, "initContainers") && !field_is(container, "restartPolicy", "Always"))
        refuse_as(FAULT_FORBIDDEN, checker, spec, "resources for non-sidecar init containers are immutable");
    if (!value_equal(value_get(resources->value, "claims"), value_get(before, "claims")))
        refuse_as(FAULT_FORBIDDEN, checker, spec, "only cpu and memory resources are mutable");
    check_resized_side(checker, spec, FIELD(resources, "requests"), value_get(before, "requests"));
    check_resized_side(checker, spec, FIELD(resources, "limits"), value_get(before, "limits"));
}

static void check_resized_containers(const Checker *checker, const Field *containers)
{
    const Value *old = value_get(value_get(checker->old, "spec"), containers->key), *before = value_first(old);
    if (value_count(containers->value) != value_count(old)) {
        refuse_as(FAULT_FORBIDDEN, checker, containers, "containers may not be added or removed on resize");
        return;
    }
    FIELD_EACH (container, containers) {
        check_resized_container(checker, &container, before);
        before = before->next;
    }
}

/* A node that can resize says what each running container has now. */
static bool node_can_resize(const Value *pod)
{
    VALUE_EACH (status, value_at(pod, "status.containerStatuses")) {
        if (value_at(status, "state.running"))
            return value_get(status, "resources");
    }
    return true;
}

void check_resize(const Checker *checker, const Field *spec)
{
    const Value *old = value_get(checker->old, "spec");
    if (!check_not_static(checker, spec, "static pods cannot be resized"))
        return;
    if (resources_are_pod_level(old))
        refuse_as(FAULT_FORBIDDEN, checker, spec, "pods with pod-level resources cannot be resized");
    if (value_text_is(value_at(old, "os.name"), "windows"))
        refuse_as(FAULT_FORBIDDEN, checker, spec, "windows pods cannot be resized");
    if (!g_str_equal(resources_qos_class(spec->value), resources_qos_class(old)))
        refuse(checker, spec, "\"%s\": Pod QOS Class may not change as a result of resizing", resources_qos_class(old));
    if (!node_can_resize(checker->old))
        refuse_as(FAULT_FORBIDDEN, checker, spec, "Pod running on node without support for resize");
    check_resized_containers(checker, FIELD(spec, "containers"));
    check_resized_containers(checker, FIELD(spec, "initContainers"));
}
