/* Names, labels, annotations, owners and finalizers, and the selectors that match labels. */
#include "api/validation/areas.h"

enum { MOST_ANNOTATION_BYTES = 256 * 1024 };

void check_labels(const Checker *checker, const Field *labels)
{
    FIELD_EACH (label, labels) {
        check_text(checker, &label, label.key, syntax_label_key);
        check_syntax(checker, &label, syntax_label_value);
    }
}

void check_annotations(const Checker *checker, const Field *annotations)
{
    size_t bytes = 0;
    FIELD_EACH (annotation, annotations) {
        check_text(checker, &annotation, annotation.key, syntax_annotation_key);
        bytes += strlen(annotation.key) + strlen(value_text(annotation.value));
    }
    if (bytes > MOST_ANNOTATION_BYTES)
        refuse(checker, annotations, "hold %zu bytes, and the most allowed is %d", bytes, MOST_ANNOTATION_BYTES);
}

void check_name_prefix(const Checker *checker, const Field *prefix, Syntax *syntax)
{
    const char *text = value_text(prefix->value);
    size_t length = strlen(text);
    if (length > 1 && text[length - 1] == '-') {
        char *completed = arena_strndup(checker->arena, text, length - 1);
        completed[length - 2] = 'a';
        text = completed;
    }
    if (syntax(text))
        check_syntax(checker, prefix, syntax);
}

void check_names(const Checker *checker, const Field *metadata, Syntax *syntax)
{
    const Field *name = FIELD(metadata, "name"), *prefix = FIELD(metadata, "generateName");
    if (prefix->value)
        check_name_prefix(checker, prefix, syntax);
    if (name->value)
        check_syntax(checker, name, syntax);
    else
        refuse_with(FAULT_REQUIRED, "name or generateName is required", checker, name,
                    "is required, unless generateName is given");
}

static const char *syntax_api_version(const char *text)
{
    const char *slash = strchr(text, '/');
    return slash && (!slash[1] || strchr(slash + 1, '/')) ? "must be a version, or a group and a version" : NULL;
}

static void check_owners(const Checker *checker, const Field *owners)
{
    const Value *controller = NULL;
    FIELD_EACH (owner, owners) {
        if (field_is_true(&owner, "controller") && !controller)
            controller = owner.value;
        else if (field_is_true(&owner, "controller") && !value_equal(owner.value, controller))
            refuse(checker, &owner, "only one owner can be the controller");
        if (field_is(&owner, "kind", "Event") && field_is(&owner, "apiVersion", "v1"))
            refuse(checker, &owner, "an Event cannot own anything");
    }
}

static const Rule owner_rules[] = {
    {"apiVersion", REQUIRED, .syntax = syntax_api_version},
    {"kind", REQUIRED},
    {"name", REQUIRED},
    {"uid", REQUIRED},
    {0},
};

static void check_finalizers(const Checker *checker, const Field *finalizers)
{
    g_auto(Seen) seen = {0};
    seen_add_all(&seen, finalizers->value, ITSELF);
    if (seen_find(&seen, "orphan") && seen_find(&seen, "foregroundDeletion"))
        refuse(checker, finalizers, "cannot hold both `orphan` and `foregroundDeletion`");
}

/* Their faults follow those of the namespace and the labels. */
static const Rule later_metadata_rules[] = {
    {"annotations", .check = check_annotations},
    {"ownerReferences", .members = owner_rules, .check = check_owners},
    {"finalizers", .syntax = syntax_label_key, .check = check_finalizers},
    {0},
};

const Rule metadata_rules[] = {
    {"namespace", .syntax = syntax_dns_label},
    {"labels", .check = check_labels},
    {ITSELF, .members = later_metadata_rules},
    {0},
};

void check_operands(const Checker *checker, const Field *requirement)
{
    const char *op = value_text(value_get(requirement->value, "operator"));
    const Field *values = FIELD(requirement, "values");
    const Value *first = value_first(values->value);
    if ((g_str_equal(op, "In") || g_str_equal(op, "NotIn")) && !first)
        refuse(checker, values, "`%s` needs at least one value", op);
    else if ((g_str_equal(op, "Exists") || g_str_equal(op, "DoesNotExist")) && first)
        refuse(checker, values, "`%s` takes no values", op);
    else if ((g_str_equal(op, "Gt") || g_str_equal(op, "Lt")) && (!first || first->next))
        refuse(checker, values, "`%s` takes exactly one value", op);
}

static const Rule requirement_rules[] = {
    {"key", REQUIRED, .syntax = syntax_label_key},
    {"operator", REQUIRED, CHOICES("In", "NotIn", "Exists", "DoesNotExist")},
    {"values", .syntax = syntax_label_value},
    {ITSELF, .check = check_operands},
    {0},
};

const Rule label_selector_rules[] = {
    {"matchLabels", .check = check_labels},
    {"matchExpressions", .members = requirement_rules},
    {0},
};

const char *syntax_finalizer(const char *text)
{
    if (strchr(text, '/') || g_strv_contains(WORDS("kubernetes", "orphan", "foregroundDeletion"), text))
        return NULL;
    return "needs a domain, as in example.com/cleanup";
}
