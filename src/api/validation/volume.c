/* The sources of volumes, in a pod and in a PersistentVolume. */
#include "api/validation/areas.h"

#define BYTE BETWEEN(0, 255)

static const Rule host_path[] = {
    {"path", REQUIRED, .syntax = syntax_no_backsteps},
    {"type",
     CHOICES("", "DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")},
    {0},
};

static const char *syntax_absolute_path(const char *text)
{
    return *text == '/' ? NULL : "must be an absolute path";
}

static const char *syntax_iscsi_name(const char *text)
{
    if (g_str_has_prefix(text, "iqn") ? strchr(text, ':') != NULL
                                      : g_str_has_prefix(text, "eui") || g_str_has_prefix(text, "naa"))
        return NULL;
    return "must be an iSCSI name, such as iqn.2001-04.com.example:storage";
}

static void check_chap(const Checker *checker, const Field *source)
{
    if (field_is_true(source, "chapAuthDiscovery") || field_is_true(source, "chapAuthSession"))
        check_required(checker, FIELD(source, "secretRef"));
}

static const Rule iscsi[] = {
    {"targetPortal", REQUIRED},
    {"iqn", REQUIRED, .syntax = syntax_iscsi_name},
    {"lun", BYTE},
    {"initiatorName", .path = "initiatorname", .syntax = syntax_iscsi_name},
    {ITSELF, .check = check_chap},
    {0},
};

static void check_fibre_channel(const Checker *checker, const Field *source)
{
    const Field *targets = FIELD(source, "targetWWNs");
    if (!targets->value == !field_has(source, "wwids"))
        refuse(checker, targets, "exactly one of targetWWNs and wwids is needed");
    if (targets->value)
        check_rule(checker, FIELD(source, "lun"), &(Rule){REQUIRED, BYTE});
}

static void check_azure_uri(const Checker *checker, const Field *uri)
{
    const char *start = field_is(uri->parent, "kind", "Managed") ? "/subscriptions/" : "https://";
    if (!g_str_has_prefix(value_text(uri->value), start))
        refuse(checker, uri, "must start with %s for a disk of this kind", start);
}

static const Rule azure_disk[] = {
    {"diskName", REQUIRED},
    {"diskURI", REQUIRED, .check = check_azure_uri},
    {"cachingMode", CHOICES("None", "ReadOnly", "ReadWrite")},
    {"kind", CHOICES("Shared", "Dedicated", "Managed")},
    {0},
};

static const char *syntax_no_slash(const char *text)
{
    return strchr(text, '/') ? "must not hold `/`" : NULL;
}

static const char *syntax_host_and_port(const char *text)
{
    return strchr(text, ':') ? NULL : "must be HOST:PORT, or several with commas between them";
}

static void check_flex_options(const Checker *checker, const Field *options)
{
    FIELD_EACH (option, options) {
        const char *domain = arena_printf(checker->arena, ".%.*s", (int)strcspn(option.key, "/"), option.key);
        if (g_str_has_suffix(domain, ".kubernetes.io") || g_str_has_suffix(domain, ".k8s.io"))
            refuse(checker, &option, "the domains kubernetes.io and k8s.io are reserved");
    }
}

static const Rule named[] = {{"name", REQUIRED}, {0}};
static const Rule nfs[] = {{"server", REQUIRED}, {"path", REQUIRED, .syntax = syntax_absolute_path}, {0}};
static const Rule gce_disk[] = {{"pdName", REQUIRED}, {"partition", BYTE}, {0}};
static const Rule aws_disk[] = {{"volumeID", REQUIRED}, {"partition", BYTE}, {0}};
static const Rule glusterfs[] = {
    {"endpoints", REQUIRED}, {"path", REQUIRED}, {"endpointsNamespace", .syntax = syntax_dns_label}, {0}};
static const Rule flocker[] = {{"datasetName", .syntax = syntax_no_slash}, {"datasetUUID"}, {0}};
static const Rule rbd[] = {{"monitors", REQUIRED}, {"image", REQUIRED}, {0}};
static const Rule cinder[] = {{"volumeID", REQUIRED}, {"secretRef", .members = named}, {0}};
static const Rule cephfs[] = {{"monitors", REQUIRED}, {0}};
static const Rule quobyte[] = {{"registry", REQUIRED, .syntax = syntax_host_and_port}, {"volume", REQUIRED}, {0}};
static const Rule flex[] = {{"driver", REQUIRED}, {"options", .check = check_flex_options}, {0}};
static const Rule azure_file[] = {
    {"secretName", REQUIRED}, {"shareName", REQUIRED}, {"secretNamespace", .check = check_not_blank}, {0}};
static const Rule vsphere[] = {{"volumePath", REQUIRED}, {0}};
static const Rule photon[] = {{"pdID", REQUIRED}, {0}};
static const Rule portworx[] = {{"volumeID", REQUIRED}, {0}};
static const Rule scale_io[] = {{"gateway", REQUIRED}, {"system", REQUIRED}, {"volumeName", REQUIRED}, {0}};

static const Rule storage_os[] = {
    {"volumeName", REQUIRED, .syntax = syntax_dns_label},
    {"volumeNamespace", .syntax = syntax_dns_label},
    {"secretRef", .members = named},
    {0},
};

static const Rule key_to_path[] = {
    {"key", REQUIRED}, {"path", REQUIRED, .syntax = syntax_file_path}, {"mode", FILE_MODE}, {0}};
static const Rule keys[] = {{"defaultMode", FILE_MODE}, {"items", .members = key_to_path}, {0}};
static const Rule named_keys[] = {{"name", REQUIRED}, {ITSELF, .members = keys}, {0}};
static const Rule downward_api[] = {
    {"defaultMode", FILE_MODE}, {"items", .path = "", .members = downward_file_rules}, {0}};

static void check_token_path(const Checker *checker, const Field *token)
{
    const Field *path = MOVED(FIELD(token, "path"), token->parent->parent->parent);
    check_rule(checker, path, &(Rule){REQUIRED, .syntax = syntax_file_path});
}

static const Rule projection[] = {
    {"secret", .members = named_keys},
    {"configMap", .members = named_keys},
    {"downwardAPI", .members = downward_api},
    {"serviceAccountToken", MEMBERS({"expirationSeconds", BETWEEN(600, INT64_C(1) << 32)}), .check = check_token_path},
    {0},
};

static void check_projections(const Checker *checker, const Field *sources)
{
    g_auto(Seen) paths = {0};
    FIELD_EACH (source, sources) {
        if (value_count(source.value) > 1)
            refuse(checker, &source, "must have only one source: start another item for each");
        VALUE_EACH (file, value_get(value_first(source.value), "items")) {
            const char *path = value_text_at(file, "path");
            if (*path && !seen_add(&paths, path, file))
                refuse(checker, &source, "two files have the path `%s`", path);
        }
    }
}

static void check_template_metadata(const Checker *checker, const Field *metadata)
{
    FIELD_EACH (member, metadata) {
        if (g_str_equal(member.key, "labels"))
            check_labels(checker, &member);
        else if (g_str_equal(member.key, "annotations"))
            check_annotations(checker, &member);
        else
            refuse(checker, &member, "cannot be set: only labels and annotations can");
    }
}

static const Rule claim_template[] = {
    {"metadata", .check = check_template_metadata},
    {"spec", .members = claim_spec_rules},
    {0},
};

static const Rule inline_csi[] = {
    {"driver", REQUIRED, .syntax = syntax_driver_name},
    {"nodePublishSecretRef", .path = "", MEMBERS({"name", REQUIRED, .syntax = syntax_subdomain})},
    {0},
};

/* In the server's order, which decides which of two sources is the surplus one. */
static const Rule pod_sources[] = {
    {"emptyDir", MEMBERS({"sizeLimit", .check = check_amount})},
    {"hostPath", .members = host_path},
    {"gitRepo", MEMBERS({"repository", REQUIRED}, {"directory", .syntax = syntax_relative_path})},
    {"gcePersistentDisk", .path = "persistentDisk", .members = gce_disk},
    {"awsElasticBlockStore", .members = aws_disk},
    {"secret", MEMBERS({"secretName", REQUIRED}, {ITSELF, .members = keys})},
    {"nfs", .members = nfs},
    {"iscsi", .members = iscsi},
    {"glusterfs", .members = glusterfs},
    {"flocker", .one_of = flocker},
    {"persistentVolumeClaim", MEMBERS({"claimName", REQUIRED})},
    {"rbd", .members = rbd},
    {"cinder", .members = cinder},
    {"cephfs", .members = cephfs},
    {"quobyte", .members = quobyte},
    {"downwardAPI", .members = downward_api},
    {"fc", .check = check_fibre_channel},
    {"flexVolume", .members = flex},
    {"configMap", .members = named_keys},
    {"azureFile", .members = azure_file},
    {"vsphereVolume", .members = vsphere},
    {"photonPersistentDisk", .members = photon},
    {"portworxVolume", .members = portworx},
    {"azureDisk", .members = azure_disk},
    {"storageos", .members = storage_os},
    {"projected", MEMBERS({"defaultMode", FILE_MODE}, {"sources", .members = projection, .check = check_projections})},
    {"scaleIO", .members = scale_io},
    {"csi", .members = inline_csi},
    {"ephemeral", MEMBERS({"volumeClaimTemplate", REQUIRED, .members = claim_template})},
    {0},
};

/* The claim of an ephemeral volume is named POD-VOLUME, and belongs to that volume alone. */
static void check_claim_name(const Checker *checker, const Field *volume)
{
    const char *pod = checker->pod->name;
    if (!pod || !*pod)
        return;
    const Field *name = FIELD(volume, "name"), *claim = FIELD(FIELD(volume, "persistentVolumeClaim"), "claimName");
    if (field_has(volume, "ephemeral"))
        check_text(checker, name, arena_printf(checker->arena, "%s-%s", pod, value_text(name->value)),
                   syntax_subdomain);
    const char *text = value_text(claim->value);
    if (g_str_has_prefix(text, pod) && text[strlen(pod)] == '-' &&
        value_get(seen_find(&checker->pod->volumes, text + strlen(pod) + 1), "ephemeral"))
        refuse(checker, claim, "this is the claim of one of the pod's ephemeral volumes");
}

const Rule pod_volume_rules[] = {
    {"name", REQUIRED, .syntax = syntax_dns_label},
    {ITSELF, .one_of = pod_sources, .check = check_claim_name},
    {0},
};

static const Rule secret_reference[] = {
    {"name", REQUIRED, .syntax = syntax_subdomain},
    {"namespace", REQUIRED, .syntax = syntax_dns_label},
    {0},
};

static const Rule persistent_csi[] = {
    {"driver", REQUIRED, .syntax = syntax_driver_name},
    {"volumeHandle", REQUIRED},
    {"controllerPublishSecretRef", .members = secret_reference},
    {"controllerExpandSecretRef", .members = secret_reference},
    {"nodePublishSecretRef", .members = secret_reference},
    {"nodeExpandSecretRef", .members = secret_reference},
    {0},
};

const Rule persistent_source_rules[] = {
    {"hostPath", .members = host_path},
    {"gcePersistentDisk", .path = "persistentDisk", .members = gce_disk},
    {"awsElasticBlockStore", .members = aws_disk},
    {"glusterfs", .members = glusterfs},
    {"flocker", .one_of = flocker},
    {"nfs", .members = nfs},
    {"rbd", .members = rbd},
    {"quobyte", .members = quobyte},
    {"cephfs", .members = cephfs},
    {"iscsi", MEMBERS({"secretRef", .members = named}, {ITSELF, .members = iscsi})},
    {"cinder", .members = cinder},
    {"fc", .check = check_fibre_channel},
    {"flexVolume", .members = flex},
    {"azureFile", .members = azure_file},
    {"vsphereVolume", .members = vsphere},
    {"photonPersistentDisk", .members = photon},
    {"portworxVolume", .members = portworx},
    {"azureDisk", .members = azure_disk},
    {"scaleIO", .members = scale_io},
    {"local", MEMBERS({"path", REQUIRED, .syntax = syntax_no_backsteps})},
    {"storageos", .members = storage_os},
    {"csi", .members = persistent_csi},
    {0},
};
