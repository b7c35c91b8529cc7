/* Environment variables, and the downward API that feeds them and volumes. */
#include "api/resources.h"
#include "api/validation/areas.h"

/* metadata.labels['app'] */
static bool check_subscript(const Checker *checker, const Field *path)
{
    const char *text = value_text(path->value), *open = strstr(text, "['");
    if (!open || !g_str_has_suffix(open + 2, "']"))
        return false;
    const char *key = arena_strndup(checker->arena, open + 2, strlen(open) - strlen("['']"));
    if (g_str_has_prefix(text, "metadata.labels['"))
        check_text(checker, path, key, syntax_label_key);
    else if (g_str_has_prefix(text, "metadata.annotations['"))
        check_text(checker, path, key, syntax_annotation_key);
    else
        refuse(checker, path, "only metadata.labels and metadata.annotations take a key in brackets");
    return true;
}

static void check_env_path(const Checker *checker, const Field *path)
{
    if (!check_subscript(checker, path) && !value_text_is(path->value, "spec.host"))
        check_choice(checker, path,
                     WORDS("metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName",
                           "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP",
                           "status.podIPs"));
}

static void check_file_path(const Checker *checker, const Field *path)
{
    if (!check_subscript(checker, path))
        check_choice(
            checker, path,
            WORDS("metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"));
}

static void check_resource_reference(const Checker *checker, const Field *reference)
{
    const Field *resource = FIELD(reference, "resource"), *divisor = FIELD(reference, "divisor");
    const char *text = value_text(resource->value);
    if (!g_str_has_prefix(text, "limits.hugepages-") && !g_str_has_prefix(text, "requests.hugepages-") &&
        !check_choice(checker, resource,
                      WORDS("limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu",
                            "requests.memory", "requests.ephemeral-storage")))
        return;
    Quantity unit = quantity_of(divisor->value);
    if (unit.nanos == 0)
        return;
    if (g_str_has_suffix(text, ".cpu"))
        check_choice(checker, divisor, WORDS("1m", "1"));
    else
        check_choice(checker, divisor,
                     WORDS("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"));
}

static const Rule key_reference[] = {
    {"name", REQUIRED, .syntax = syntax_subdomain},
    {"key", REQUIRED, .syntax = syntax_config_key},
    {0},
};

static const Rule value_sources[] = {
    {"fieldRef",
     MEMBERS({"apiVersion", CHOICES("v1"), .path = "fieldPath"}, {"fieldPath", REQUIRED, .check = check_env_path})},
    {"resourceFieldRef", .check = check_resource_reference},
    {"configMapKeyRef", .members = key_reference},
    {"secretKeyRef", .members = key_reference},
    {0},
};

static void check_no_value(const Checker *checker, const Field *source)
{
    if (field_has(source->parent, "value"))
        refuse(checker, source, "cannot be used together with `value`");
}

const Rule env_rules[] = {
    {"name", REQUIRED, .syntax = syntax_env_name},
    {"valueFrom", .one_of = value_sources, .check = check_no_value},
    {0},
};

static void check_source_name(const Checker *checker, const Field *name)
{
    check_name_prefix(checker, name, syntax_subdomain);
}

static const Rule whole_source[] = {{"name", REQUIRED, .check = check_source_name}, {0}};

const Rule env_from_rules[] = {
    {"prefix", .syntax = syntax_env_name},
    {ITSELF, .one_of = RULES({"configMapRef", .members = whole_source}, {"secretRef", .members = whole_source})},
    {0},
};

static const Rule file_sources[] = {
    {"fieldRef",
     MEMBERS({"apiVersion", CHOICES("v1"), .path = "fieldPath"}, {"fieldPath", REQUIRED, .check = check_file_path})},
    {"resourceFieldRef", MEMBERS({"containerName", REQUIRED}), .check = check_resource_reference},
    {0},
};

const Rule downward_file_rules[] = {
    {"path", REQUIRED, .syntax = syntax_file_path},
    {"mode", FILE_MODE},
    {ITSELF, .one_of = file_sources},
    {0},
};
