/* Claims, PersistentVolumes, storage classes and the CSI kinds. */
#include "api/validation/areas.h"

#define VOLUME_MODES CHOICES("Filesystem", "Block")
#define ACCESS_MODES \
    REQUIRED, CHOICES("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"), .check = check_sole_mode

static void check_sole_mode(const Checker *checker, const Field *modes)
{
    bool once_pod = false, other = false;
    VALUE_EACH (mode, modes->value)
        *(value_text_is(mode, "ReadWriteOncePod") ? &once_pod : &other) = true;
    if (once_pod && other)
        refuse(checker, modes, "`ReadWriteOncePod` cannot be used together with another mode");
}

static void check_claim_size(const Checker *checker, const Field *resources)
{
    const Field *size = FIELD(FIELD(resources, "requests"), "storage");
    if (check_required(checker, size))
        check_positive(checker, size);
}

static void check_source_kind(const Checker *checker, const Field *source)
{
    if (!*value_text_at(source->value, "apiGroup") && !field_is(source, "kind", "PersistentVolumeClaim"))
        refuse(checker, source, "needs an apiGroup, unless its kind is PersistentVolumeClaim");
}

static const Rule data_source[] = {
    {"name", REQUIRED},
    {"kind", REQUIRED},
    {"apiGroup", .may_be_empty = true, .syntax = syntax_subdomain},
    {ITSELF, .check = check_source_kind},
    {0},
};

static void check_sources_agree(const Checker *checker, const Field *source)
{
    const Value *reference = value_get(source->parent->value, "dataSourceRef");
    if (reference && !value_get(reference, "namespace") && !value_equal(source->value, reference))
        refuse(checker, source, "must be the same as dataSourceRef");
}

const Rule claim_spec_rules[] = {
    {"accessModes", ACCESS_MODES},
    {"resources", .check = check_claim_size},
    {"selector", .members = label_selector_rules},
    {"storageClassName", .may_be_empty = true, .syntax = syntax_subdomain},
    {"volumeMode", VOLUME_MODES},
    {"dataSource", .members = data_source, .check = check_sources_agree},
    {"dataSourceRef", .members = data_source},
    {"volumeAttributesClassName", .may_be_empty = true, .syntax = syntax_subdomain},
    {0},
};

const Rule claim_rules[] = {{"spec", .members = claim_spec_rules}, {0}};

static void check_capacity(const Checker *checker, const Field *capacity)
{
    if (!field_has(capacity, "storage") || value_count(capacity->value) > 1)
        refuse(checker, capacity, "must have `storage`, and nothing else");
    else
        check_positive(checker, FIELD(capacity, "storage"));
}

static void check_volume(const Checker *checker, const Field *spec)
{
    if (field_has(spec, "local") && !field_has(spec, "nodeAffinity"))
        refuse(checker, FIELD(spec, "nodeAffinity"), "is required for a local volume, to say which node has it");
    if (field_has(spec, "volumeAttributesClassName") && !field_has(spec, "csi"))
        refuse(checker, FIELD(spec, "csi"), "is required with volumeAttributesClassName");
    if (field_is(spec, "persistentVolumeReclaimPolicy", "Recycle") &&
        value_text_is(value_at(spec->value, "hostPath.path"), "/"))
        refuse(checker, FIELD(spec, "persistentVolumeReclaimPolicy"),
               "`Recycle` would erase the node's root directory");
}

static const Rule volume_spec[] = {
    {"accessModes", ACCESS_MODES},
    {"capacity", REQUIRED, .check = check_capacity},
    {"persistentVolumeReclaimPolicy", CHOICES("Retain", "Delete", "Recycle")},
    {"storageClassName", .syntax = syntax_subdomain},
    {"volumeMode", VOLUME_MODES},
    {"nodeAffinity", MEMBERS({"required", REQUIRED, .members = node_selector_rules})},
    {"volumeAttributesClassName", .syntax = syntax_subdomain},
    {ITSELF, .one_of = persistent_source_rules, .check = check_volume},
    {0},
};

const Rule volume_rules[] = {{"spec", .members = volume_spec}, {0}};

static const Rule topology_requirement[] = {
    {"key", .syntax = syntax_label_key},
    {"values", REQUIRED, .unique = ITSELF},
    {0},
};

static void check_terms_differ(const Checker *checker, const Field *terms)
{
    enum { MOST_COMPARED = 1000 };
    FIELD_EACH (term, terms) {
        for (const Value *earlier = terms->value->first; term.index < MOST_COMPARED && earlier != term.value;
             earlier = earlier->next) {
            if (value_equal(earlier, term.value))
                refuse(checker, FIELD(&term, "matchLabelExpressions"), "an earlier term is the same");
        }
    }
}

static void check_parameters(const Checker *checker, const Field *parameters)
{
    if (value_member(parameters->value, ""))
        refuse(checker, parameters, "must not have an empty key");
    if (value_count(parameters->value) > 512)
        refuse(checker, parameters, "must not be more than 512");
}

const Rule storage_class_rules[] = {
    {"provisioner", REQUIRED, .syntax = syntax_annotation_key},
    {"parameters", .check = check_parameters},
    {"reclaimPolicy", .may_be_empty = true, CHOICES("Delete", "Retain")},
    {"volumeBindingMode", CHOICES("Immediate", "WaitForFirstConsumer")},
    {"allowedTopologies",
     MEMBERS({"matchLabelExpressions", REQUIRED, .members = topology_requirement, .unique = "key"}),
     .check = check_terms_differ},
    {0},
};

static const Rule csi_driver_spec[] = {
    {"fsGroupPolicy", CHOICES("ReadWriteOnceWithFSType", "File", "None")},
    {"volumeLifecycleModes", CHOICES("Persistent", "Ephemeral")},
    {"tokenRequests", MEMBERS({"expirationSeconds", BETWEEN(600, INT64_C(1) << 32)}), .unique = "audience"},
    {0},
};

const Rule csi_driver_rules[] = {{"spec", .members = csi_driver_spec}, {0}};

static const Rule node_driver[] = {
    {"name", REQUIRED, .syntax = syntax_driver_name},
    {"nodeID", REQUIRED, .longest = 256},
    {"topologyKeys", .path = "", .syntax = syntax_label_key, .unique = ITSELF},
    {"allocatable", MEMBERS({"count", COUNT})},
    {0},
};

const Rule csi_node_rules[] = {{"spec", MEMBERS({"drivers", .members = node_driver, .unique = "name"})}, {0}};

const Rule storage_capacity_rules[] = {
    {"nodeTopology", .members = label_selector_rules},
    {"storageClassName", .syntax = syntax_subdomain},
    {"capacity", .check = check_amount},
    {0},
};

static const Rule attachment_spec[] = {
    {"attacher", REQUIRED, .syntax = syntax_driver_name},
    {"source", .one_of = RULES({"persistentVolumeName", REQUIRED, .syntax = syntax_subdomain}, {"inlineVolumeSpec"})},
    {"nodeName", .syntax = syntax_subdomain},
    {0},
};

const Rule attachment_rules[] = {{"spec", .members = attachment_spec}, {0}};
