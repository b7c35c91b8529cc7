#include "client/config_fields.h"

#include "base/base64.h"
#include "base/error.h"

void config_fail(const ConfigFields *fields, const char *format, ...)
{
    if (*fields->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(fields->arena, format, arguments);
    va_end(arguments);
    const ConfigEntry *entry = &fields->entry;
    if (entry->file)
        error_set(fields->error, BERTH_ERROR_INPUT, "%s: %s \"%s\": %s", entry->file, entry->kind, entry->name,
                  message);
    else
        error_set(fields->error, BERTH_ERROR_INPUT, "%s", message);
}

const Value *config_value(const ConfigFields *fields, const char *name, ValueType type)
{
    static const char *const types[] = {
        [VALUE_BOOL] = "true or false", [VALUE_STRING] = "text", [VALUE_LIST] = "a list", [VALUE_MAP] = "a map"};
    const Value *value = value_at(fields->entry.fields, name);
    if (!value || value->type == type)
        return value;
    config_fail(fields, "`%s` must be %s", name, types[type]);
    return NULL;
}

const char *config_text(const ConfigFields *fields, const char *name)
{
    const char *text = value_text(config_value(fields, name, VALUE_STRING));
    return *text ? text : NULL;
}

const Value *config_texts(const ConfigFields *fields, const char *name)
{
    const Value *list = config_value(fields, name, VALUE_LIST);
    VALUE_EACH (item, list) {
        if (item->type != VALUE_STRING) {
            config_fail(fields, "each of `%s` must be text; put quotes around a number", name);
            return NULL;
        }
    }
    return list;
}

const char *config_path(const ConfigFields *fields, const char *name)
{
    const char *path = config_text(fields, name);
    if (!path || g_path_is_absolute(path))
        return path;
    g_autofree char *file = g_canonicalize_filename(fields->entry.file, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *whole = g_canonicalize_filename(path, folder);
    return arena_strdup(fields->arena, whole);
}

static const char *decode_base64(Arena *arena, const char *encoded)
{
    if (encoded[strspn(encoded, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/=\r\n")])
        return NULL;
    return base64_decode(arena, encoded).data;
}

Secret config_pem(const ConfigFields *fields, const char *name)
{
    const char *data_name = arena_printf(fields->arena, "%s-data", name), *encoded = config_text(fields, data_name);
    Secret pem = {.path = config_path(fields, name)};
    g_autoptr(GError) error = NULL;
    if (pem.path && encoded)
        config_fail(fields, "give `%s` or `%s`, not both", name, data_name);
    else if (encoded && !(pem.text = decode_base64(fields->arena, encoded)))
        config_fail(fields, "`%s` is not base64", data_name);
    else if (pem.path && strstr(pem.path, "-----BEGIN "))
        config_fail(fields, "`%s` must name a file; PEM goes into `%s`, in base64", name, data_name);
    else if (pem.path && !(pem.text = access_read_file(fields->arena, pem.path, &error).data))
        config_fail(fields, "`%s`: %s", name,
                    strstr(pem.path, "/LS0tLS1CRUdJTi") ? "this must name a file; add `-data` to the key for base64"
                                                        : error->message);
    else if (pem.text && !strstr(pem.text, "-----BEGIN "))
        config_fail(fields, "`%s` holds no PEM", encoded ? data_name : name);
    return pem;
}
