#include "doc/schema.h"

#include <glib.h>
#include <string.h>

/* From tools/compile_schema.c, sorted by name. */
extern const Message schema_messages[];
extern const size_t schema_n_messages;

const Resource *schema_resource(const char *api_version, const char *kind)
{
    for (size_t i = 0; i < schema_n_resources; i++) {
        const Resource *resource = &schema_resources[i];
        if (*resource->kind == *kind && g_str_equal(resource->kind, kind) &&
            g_str_equal(resource->api_version, api_version))
            return resource;
    }
    return NULL;
}

static bool goes_by(const Resource *resource, const char *word)
{
    return g_str_equal(word, resource->plural) || g_str_equal(word, resource->singular) ||
           (resource->short_names && g_strv_contains(resource->short_names, word));
}

const char *schema_version(const Resource *resource)
{
    return resource->api_version + strlen(resource->group) + (*resource->group != '\0');
}

/* qualifier is GROUP or VERSION.GROUP. */
static bool is_within(const Resource *resource, const char *qualifier)
{
    if (g_str_equal(qualifier, resource->group))
        return resource->is_preferred;
    g_autofree char *in_full = g_strconcat(schema_version(resource), ".", resource->group, NULL);
    return g_str_equal(qualifier, in_full);
}

const Resource *schema_resource_named(const char *name)
{
    g_autofree char *word = g_ascii_strdown(name, -1);
    char *dot = strchr(word, '.');
    if (dot)
        *dot = '\0';
    for (size_t i = 0; i < schema_n_resources; i++) {
        const Resource *resource = &schema_resources[i];
        if (goes_by(resource, word) && (dot ? is_within(resource, dot + 1) : resource->is_preferred))
            return resource;
    }
    return NULL;
}

const Subresource *schema_subresource(const Resource *resource, const char *name)
{
    for (size_t i = 0; i < resource->n_subresources; i++) {
        if (g_str_equal(resource->subresources[i].name, name))
            return &resource->subresources[i];
    }
    return NULL;
}

static int compare_name(const void *name, const void *message)
{
    return strcmp(name, ((const Message *)message)->name);
}

const Message *schema_message(const char *name)
{
    return bsearch(name, schema_messages, schema_n_messages, sizeof *schema_messages, compare_name);
}

const char *schema_kind_of(const Message *message)
{
    return strrchr(message->name, '.') + 1;
}

const Message *schema_message_of_kind(const char *api_version, const char *kind)
{
    const Resource *resource = schema_resource(api_version, kind);
    if (resource)
        return resource->message;
    for (const Message *message = schema_messages; message < schema_messages + schema_n_messages; message++) {
        if (message->api_version && g_str_equal(schema_kind_of(message), kind) &&
            (*message->api_version == '*' || g_str_equal(message->api_version, api_version)))
            return message;
    }
    return NULL;
}

int schema_member_index(const Message *message, const char *name)
{
    size_t length = strlen(name);
    if (length == 0)
        return -1;
    for (size_t slot = schema_hash(name, length);; slot++) {
        int index = message->slots[slot & message->slot_mask] - 1;
        if (index < 0)
            return -1;
        const SchemaField *member = message->members[index];
        if (member->name_length == length && memcmp(member->name, name, length) == 0)
            return index;
    }
}

const SchemaField *schema_member(const Message *message, const char *name)
{
    int index = message ? schema_member_index(message, name) : -1;
    return index < 0 ? NULL : message->members[index];
}
