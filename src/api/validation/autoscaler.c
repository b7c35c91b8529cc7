/* HorizontalPodAutoscalers, of autoscaling/v1 and v2. */
#include "api/validation/areas.h"

static const Rule reference[] = {

    {"kind", REQUIRED, .syntax = syntax_path_segment},
    {"name", REQUIRED, .syntax = syntax_path_segment},
    {0},
};

static void check_scaled_group(const Checker *checker, const Field *scaled)
{
    const Field *version = FIELD(scaled, "apiVersion");
    if (!strchr(value_text(version->value), '/') && !field_is(scaled, "kind", "ReplicationController"))
        refuse(checker, version, "must name the API group, as apps/v1 does");
}

static void check_cpu_target(const Checker *checker, const Field *percentage)
{
    /* The server converts autoscaling/v1 to v2 before it validates. */
    const Field *goal = FIELD(FIELD(FIELD(percentage->parent, "metrics"), "resource"), "target");
    check_rule(checker, &(Field){goal, percentage->value, "averageUtilization", 0}, &(Rule){AT_LEAST(1)});
}

static const Rule target[] = {
    {"type", REQUIRED, CHOICES("Utilization", "Value", "AverageValue")},
    {"value", .check = check_positive},
    {"averageValue", .check = check_positive},
    {"averageUtilization", AT_LEAST(1)},
    {0},
};

static void check_resource_goal(const Checker *checker, const Field *goal)
{
    if (field_has(goal, "averageUtilization"))
        check_absent(checker, FIELD(goal, "averageValue"), "cannot be used together with `averageUtilization`");
    else if (!field_has(goal, "averageValue"))
        refuse(checker, FIELD(goal, "averageUtilization"), "is required, unless averageValue is given");
}

static void check_object_goal(const Checker *checker, const Field *goal)
{
    if (!field_has(goal, "value") && !field_has(goal, "averageValue"))
        refuse(checker, FIELD(goal, "averageValue"), "is required, unless value is given");
}

static void check_external_goal(const Checker *checker, const Field *goal)
{
    check_object_goal(checker, goal);
    if (field_has(goal, "averageValue"))
        check_absent(checker, FIELD(goal, "value"), "cannot be used together with `averageValue`");
}

static const Rule identifier[] = {{"name", REQUIRED, .syntax = syntax_path_segment}, {0}};
static const Rule resource_metric[] = {
    {"name", REQUIRED}, {"target", .members = target, .check = check_resource_goal}, {0}};

static const Rule container_metric[] = {
    {"container", REQUIRED, .syntax = syntax_dns_label},
    {"name", .may_be_empty = true, .syntax = syntax_container_resource},
    {ITSELF, .members = resource_metric},
    {0},
};

static const Rule object_metric[] = {
    {"describedObject", .members = reference},
    {"metric", .members = identifier},
    {"target", .members = target, .check = check_object_goal},
    {0},
};

static const Rule pods_metric[] = {
    {"metric", .members = identifier},
    {"target", MEMBERS({"averageValue", REQUIRED}, {ITSELF, .members = target})},
    {0},
};

static const Rule external_metric[] = {
    {"metric", .members = identifier},
    {"target", .members = target, .check = check_external_goal},
    {0},
};

/* The member that holds a metric is its type, with a small first letter. */
static void check_metric_type(const Checker *checker, const Field *type)
{
    if (!check_choice(checker, type, WORDS("Resource", "ContainerResource", "Pods", "Object", "External")))
        return;
    char *key = arena_strdup(checker->arena, value_text(type->value));
    *key = g_ascii_tolower(*key);
    check_required(checker, FIELD(type->parent, key));
    FIELD_EACH (member, type->parent) {
        if (member.value != type->value && !g_str_equal(member.key, key))
            refuse(checker, &member, "does not go with `type: %s`", value_text(type->value));
    }
}

static const Rule metric[] = {
    {"type", .check = check_metric_type},
    {"resource", .members = resource_metric},
    {"containerResource", .members = container_metric},
    {"pods", .members = pods_metric},
    {"object", .members = object_metric},
    {"external", .members = external_metric},
    {0},
};

static const Rule scaling_policy[] = {
    {"type", CHOICES("Pods", "Percent")},
    {"value", AT_LEAST(1)},
    {"periodSeconds", BETWEEN(1, 1800)},
    {0},
};

static const Rule scaling[] = {
    {"stabilizationWindowSeconds", BETWEEN(0, 3600)},
    {"selectPolicy", CHOICES("Max", "Min", "Disabled")},
    {"policies", .members = scaling_policy},
    {0},
};

static void check_above_minimum(const Checker *checker, const Field *most)
{
    if (value_int(most->value, 0) < value_int(value_get(most->parent->value, "minReplicas"), 1))
        refuse(checker, most, "must not be less than minReplicas");
}

static const Rule autoscaler_spec[] = {
    {"scaleTargetRef", .members = reference, .check = check_scaled_group},
    {"minReplicas", AT_LEAST(1)},
    {"maxReplicas", .check = check_above_minimum},
    {"metrics", .members = metric},
    {"targetCPUUtilizationPercentage", .check = check_cpu_target},
    {"behavior", MEMBERS({"scaleUp", .members = scaling}, {"scaleDown", .members = scaling})},
    {0},
};

const Rule autoscaler_rules[] = {{"spec", .members = autoscaler_spec}, {0}};
