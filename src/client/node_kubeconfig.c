#include "client/node_kubeconfig.h"

#include "doc/reader.h"
#include "doc/writer.h"

const char *node_kubeconfig(Arena *arena, const char *server)
{
    static const char outline[] =
        "{apiVersion: v1, kind: Config, current-context: berth,"
        " clusters: [{name: berth, cluster: {certificate-authority: ca.crt}}],"
        " users: [{name: berth, user: {client-certificate: client.crt, client-key: node.key}}],"
        " contexts: [{name: berth, context: {cluster: berth, user: berth}}]}";
    Value *config = reader_parse(arena, outline, NULL);
    value_set_text(arena, value_get(value_first(value_get(config, "clusters")), "cluster"), "server", server);
    g_autoptr(GString) text = g_string_new(NULL);
    writer_yaml(text, config);
    return arena_strdup(arena, text->str);
}
