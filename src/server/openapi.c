#include "server/openapi.h"

#include "doc/schema.h"
#include "doc/writer.h"

extern const char api_descriptions[]; /* data/api-descriptions.txt */

typedef struct {
    Arena arena;
    GHashTable *descriptions; /* By core.v1.Taint or core.v1.Taint.key. */
    GHashTable *published;    /* The names in schemas. */
    Value *schemas;
} Document;

/* Those with a name are schemas of their own, which is how `kubectl explain` comes to say <Quantity>. */
static const struct {
    const char *type, *format, *name;
    const char *or_type;
} scalars[] = {
    [TYPE_STRING] = {"string"},
    [TYPE_BOOL] = {"boolean"},
    [TYPE_INT32] = {"integer", "int32"},
    [TYPE_INT64] = {"integer", "int64"},
    [TYPE_DOUBLE] = {"number", "double"},
    [TYPE_BYTES] = {"string", "byte"},
    [TYPE_QUANTITY] = {"string", NULL, "io.k8s.apimachinery.pkg.api.resource.Quantity", "number"},
    [TYPE_INT_OR_STRING] = {"integer", "int-or-string", "io.k8s.apimachinery.pkg.util.intstr.IntOrString", "string"},
    [TYPE_TIME] = {"string", "date-time"},
    [TYPE_MICRO_TIME] = {"string", "date-time"},
    [TYPE_STRING_LIST] = {"array"},
    [TYPE_ANY] = {"object"},
    [TYPE_RAW_EXTENSION] = {"object", NULL, "io.k8s.apimachinery.pkg.runtime.RawExtension"},
    [TYPE_FIELDS_V1] = {"object", NULL, "io.k8s.apimachinery.pkg.apis.meta.v1.FieldsV1"},
    [TYPE_JSON] = {.name = "io.k8s.apiextensions.v1.JSON"},
    [TYPE_SCHEMA_OR_ARRAY] = {.name = "io.k8s.apiextensions.v1.JSONSchemaPropsOrArray"},
    [TYPE_SCHEMA_OR_BOOL] = {.name = "io.k8s.apiextensions.v1.JSONSchemaPropsOrBool"},
    [TYPE_SCHEMA_OR_STRING_ARRAY] = {.name = "io.k8s.apiextensions.v1.JSONSchemaPropsOrStringArray"},
};

static void read_descriptions(Document *document)
{
    const char *message = "";
    char *text = arena_strdup(&document->arena, api_descriptions);
    for (char *line; (line = strsep(&text, "\n"));) {
        bool is_field = *line == ' ';
        line += is_field;
        const char *name = strsep(&line, " ");
        if (*name == '#' || !*name)
            continue;
        message = is_field ? message : name;
        if (line)
            g_hash_table_insert(document->descriptions,
                                is_field ? arena_printf(&document->arena, "%s.%s", message, name) : (char *)name, line);
    }
}

static Value *map_at(Document *document, Value *parent, const char *key)
{
    return value_ensure(&document->arena, parent, key, VALUE_MAP);
}

static Value *next_map(Document *document, Value *parent, const char *key)
{
    return value_append(value_ensure(&document->arena, parent, key, VALUE_LIST),
                        value_new(&document->arena, VALUE_MAP));
}

static void put(Document *document, Value *map, const char *key, const char *text)
{
    if (text)
        value_set_text(&document->arena, map, key, text);
}

static void put_words(Document *document, Value *map, const char *key, const char *const *words)
{
    for (; words && *words; words++)
        value_append(value_ensure(&document->arena, map, key, VALUE_LIST), value_new_text(&document->arena, *words));
}

/* The schema to fill in, or NULL if that has been done. */
static Value *publish(Document *document, const char *name)
{
    return g_hash_table_add(document->published, (char *)name)
               ? value_add(document->schemas, name, value_new(&document->arena, VALUE_MAP))
               : NULL;
}

static void put_scalar(Document *document, Value *schema, FieldType type)
{
    put(document, schema, "format", scalars[type].format);
    put(document, scalars[type].or_type ? next_map(document, schema, "oneOf") : schema, "type", scalars[type].type);
    if (scalars[type].or_type)
        put(document, next_map(document, schema, "oneOf"), "type", scalars[type].or_type);
    if (type == TYPE_STRING_LIST)
        put(document, map_at(document, schema, "items"), "type", "string");
}

static const char *publish_message(Document *document, const Message *message);

static void put_type(Document *document, Value *schema, const SchemaField *field)
{
    const char *name = field->message ? publish_message(document, field->message) : scalars[field->type].name;
    Value *definition = name ? publish(document, name) : schema;
    if (definition)
        put_scalar(document, definition, field->type);
    if (name) /* A description beside a bare $ref would be ignored. */
        put(document, next_map(document, schema, "allOf"), "$ref",
            arena_printf(&document->arena, "#/components/schemas/%s", name));
    put_words(document, schema, "enum", field->enum_values);
}

static void put_field(Document *document, Value *schema, const SchemaField *field)
{
    if (field->holds == HOLDS_ONE) {
        put_type(document, schema, field);
        return;
    }
    bool is_list = field->holds == HOLDS_LIST;
    put(document, schema, "type", is_list ? "array" : "object");
    put_type(document, map_at(document, schema, is_list ? "items" : "additionalProperties"), field);
    if (is_list)
        put(document, schema, "x-kubernetes-list-type",
            field->flags & FLAG_LIST_MAP   ? "map"
            : field->flags & FLAG_LIST_SET ? "set"
                                           : "atomic");
    put_words(document, schema, "x-kubernetes-list-map-keys", field->list_keys);
}

static void put_fields(Document *document, Value *schema, const Message *message)
{
    for (size_t i = 0; i < message->n_fields; i++) {
        const SchemaField *field = &message->fields[i];
        if (field->flags & FLAG_INLINE) {
            put_fields(document, schema, field->message);
            continue;
        }
        Value *property = map_at(document, map_at(document, schema, "properties"), field->name);
        const char *key = arena_printf(&document->arena, "%s.%s", message->name, field->name);
        put(document, property, "description", g_hash_table_lookup(document->descriptions, key));
        put_field(document, property, field);
        if (field->flags & FLAG_REQUIRED)
            put_words(document, schema, "required", (const char *const[]){field->name, NULL});
    }
}

/* Returns its name. */
static const char *publish_message(Document *document, const Message *message)
{
    const char *package = g_str_has_prefix(message->name, "meta.") ? "apimachinery.pkg.apis" : "api";
    const char *name = arena_printf(&document->arena, "io.k8s.%s.%s", package, message->name);
    Value *schema = publish(document, name);
    if (schema) {
        put(document, schema, "description", g_hash_table_lookup(document->descriptions, message->name));
        put(document, schema, "type", "object");
        put_fields(document, schema, message);
    }
    return name;
}

static void put_kind(Document *document, Value *map, const Resource *resource)
{
    put(document, map, "group", resource->group);
    put(document, map, "version", schema_version(resource));
    put(document, map, "kind", resource->kind);
}

static const char *root_of(Arena *arena, const Resource *resource)
{
    return arena_printf(arena, "%s/%s", *resource->group ? "apis" : "api", resource->api_version);
}

/* A patch that takes fieldValidation tells kubectl to leave the checking of fields to the server. With no requestBody,
 * it makes its patches from its own types. */
static void put_resource(Document *document, Value *paths, const Resource *resource)
{
    static const char gvk[] = "x-kubernetes-group-version-kind";
    Arena *arena = &document->arena;
    const char *path = arena_printf(arena, "/%s/%s%s/{name}", root_of(arena, resource),
                                    resource->namespaced ? "namespaces/{namespace}/" : "", resource->plural);
    Value *patch = map_at(document, map_at(document, paths, path), "patch");
    put_kind(document, map_at(document, patch, gvk), resource);
    Value *parameter = next_map(document, patch, "parameters");
    put(document, parameter, "name", "fieldValidation");
    put(document, parameter, "in", "query");
    Value *schema = value_get(document->schemas, publish_message(document, resource->message));
    put_kind(document, next_map(document, schema, gvk), resource);
}

/* NULL if nothing is served under root. */
static Value *describe_version(Document *document, const char *root)
{
    Value *top = value_new(&document->arena, VALUE_MAP);
    put(document, top, "openapi", "3.0.0");
    put(document, map_at(document, top, "info"), "title", "Kubernetes");
    put(document, map_at(document, top, "info"), "version", "unversioned");
    Value *paths = map_at(document, top, "paths");
    document->schemas = map_at(document, map_at(document, top, "components"), "schemas");
    read_descriptions(document);
    RESOURCE_EACH (resource) {
        if (g_str_equal(root_of(&document->arena, resource), root))
            put_resource(document, paths, resource);
    }
    return paths->first ? top : NULL;
}

static Value *list_versions(Document *document)
{
    Value *top = value_new(&document->arena, VALUE_MAP), *paths = map_at(document, top, "paths");
    RESOURCE_EACH (resource) {
        const char *root = root_of(&document->arena, resource);
        put(document, map_at(document, paths, root), "serverRelativeURL",
            arena_printf(&document->arena, "/openapi/v3/%s", root));
    }
    return top;
}

const char *openapi_answer(GString *out, const char *path)
{
    static const char v3[] = "/openapi/v3/";
    if (g_str_equal(path, "/openapi/v2"))
        return "application/octet-stream"; /* No bytes are a protobuf document with no schemas, which kubectl accepts.
                                            */
    g_autoptr(GHashTable) descriptions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) published = g_hash_table_new(g_str_hash, g_str_equal);
    Document document = {.descriptions = descriptions, .published = published};
    const Value *answer = NULL;
    if (g_str_equal(path, "/openapi/v3"))
        answer = list_versions(&document);
    else if (g_str_has_prefix(path, v3))
        answer = describe_version(&document, path + strlen(v3));
    if (answer)
        writer_json(out, answer, JSON_COMPACT);
    arena_clear(&document.arena);
    return answer ? "application/json" : NULL;
}
