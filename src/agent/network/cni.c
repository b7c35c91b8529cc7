#include "agent/network/cni.h"

#include "doc/reader.h"
#include "doc/writer.h"

#define OWN_FILE "10-berth.conflist"

static bool is_network(const char *name)
{
    return g_str_has_suffix(name, ".conflist") || g_str_has_suffix(name, ".conf") || g_str_has_suffix(name, ".json");
}

bool cni_is_overridden(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (is_network(name) && strcmp(name, OWN_FILE) < 0)
            return true;
    }
    return false;
}

char *cni_find_other(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_equal(name, OWN_FILE))
            return NULL;
    }
    if (entries)
        g_dir_rewind(entries);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (is_network(name))
            return g_strdup(name);
    }
    return NULL;
}

/* With ptp and no bridge, every packet between pods is routed, and so meets the rules for Services. */
static Value *describe_network(Arena *arena, const char *root_dir, Subnet subnet, int mtu)
{
    const char *outline = arena_printf(arena,
                                       "cniVersion: 1.0.0\nname: berth\nplugins:\n"
                                       "- {type: ptp, mtu: %d, ipam: {type: host-local, ranges: [[{subnet: %s}]],"
                                       " routes: [{dst: 0.0.0.0/0}]}}\n"
                                       "- {type: portmap, capabilities: {portMappings: true}}\n",
                                       mtu, SUBNET_TEXT(subnet));
    Value *network = reader_parse(arena, outline, NULL);
    value_set_text(arena, value_get(value_first(value_get(network, "plugins")), "ipam"), "dataDir",
                   arena_printf(arena, "%s/addresses", root_dir));
    return network;
}

bool cni_write(const char *folder, const char *root_dir, Subnet subnet, int mtu, GError **error)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, describe_network(&arena, root_dir, subnet, mtu), JSON_INDENTED);
    g_string_append_c(text, '\n');
    g_autofree char *path = g_build_filename(folder, OWN_FILE, NULL), *present = NULL;
    if (g_file_get_contents(path, &present, NULL, NULL) && g_str_equal(present, text->str))
        return true;
    g_mkdir_with_parents(folder, 0755);
    return g_file_set_contents_full(path, text->str, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}
