#include "server/selectable.h"

#define FIELDS(...) ((const Selectable[]){__VA_ARGS__, {0}})
#define SUBJECT(key) \
    { \
        "involvedObject." key, .new_label = "regarding." key \
    }

static const struct {
    const char *kind;
    const Selectable *fields;
} kinds[] = {
    {"Pod", FIELDS({SELECTABLE_NODE}, {"status.phase"}, {"spec.restartPolicy"}, {"spec.schedulerName"},
                   {"spec.serviceAccountName"}, {"spec.hostNetwork", "false"}, {"status.podIP"},
                   {"status.nominatedNodeName"})},
    {"Event", FIELDS(SUBJECT("kind"), SUBJECT("namespace"), SUBJECT("name"), SUBJECT("uid"), SUBJECT("apiVersion"),
                     SUBJECT("resourceVersion"), SUBJECT("fieldPath"), {"reason", .new_label = "reason"},
                     {"type", .new_label = "type"}, {"reportingComponent", .new_label = "reportingController"},
                     {"source", .path = "source.component", .other_path = "reportingComponent"})},
    {"Node", FIELDS({"spec.unschedulable", "false"})},
    {"Namespace", FIELDS({"status.phase"})},
    {"Secret", FIELDS({"type"})},
    {"Service", FIELDS({"spec.clusterIP"}, {"spec.type"})},
    {"ReplicationController", FIELDS({"status.replicas", "0"})},
    {"Job", FIELDS({"status.successful", "0", "status.succeeded"})},
    {"CertificateSigningRequest", FIELDS({"spec.signerName"})},
    {"ResourceSlice", FIELDS({SELECTABLE_NODE}, {"spec.driver"})},
};

const Selectable *selectable_of(const Resource *resource)
{
    static const Selectable none = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(kinds[i].kind, resource->kind))
            return kinds[i].fields;
    }
    return &none;
}

size_t selectable_count(const Selectable *fields)
{
    size_t count = 0;
    while (fields[count].label)
        count++;
    return count;
}

int selectable_find(const Resource *resource, const char *label)
{
    const Selectable *fields = selectable_of(resource);
    bool is_new_form = g_str_equal(resource->group, "events.k8s.io");
    for (int i = 0; fields[i].label; i++) {
        if (g_strcmp0(is_new_form ? fields[i].new_label : fields[i].label, label) == 0)
            return i;
    }
    return -1;
}

Symbol selectable_read(const Selectable *field, const Value *object)
{
    const Value *value = value_at(object, field->path ? field->path : field->label);
    if (!*value_text(value) && field->other_path)
        value = value_at(object, field->other_path);
    if (value_is(value, VALUE_BOOL))
        return symbol_new(value->boolean ? "true" : "false");
    if (value_is(value, VALUE_INT)) {
        g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, value->integer);
        return symbol_new(digits);
    }
    return symbol_new(value || !field->unset ? value_text(value) : field->unset);
}
