/* Rules about containers, for those who read them from a document. */
#pragma once
#include "doc/value.h"

/* An init container that goes on running beside the others. False for NULL. */
static inline bool container_is_sidecar(const Value *init_container)
{
    return value_text_is(value_get(init_container, "restartPolicy"), "Always");
}

/* The entry of its ports that a Service or a probe means by a name, or NULL. */
static inline const Value *container_port_named(const Value *container, const char *name)
{
    return value_find(value_get(container, "ports"), "name", name);
}

/* What has a pod's metadata and spec: the template of a workload, or a pod itself. NULL for any other object. */
static inline const Value *pod_template_within(const Value *object)
{
    const Value *template = value_at(object, "spec.template") ?: value_at(object, "spec.jobTemplate.spec.template");
    return template ?: value_at(object, "spec.containers") ? object : NULL;
}
