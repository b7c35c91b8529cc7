#include "doc/writer.h"
#include "report/html/assets.h"
#include "report/html/island.h"

/* In base64, as a Content-Security-Policy names what it allows. */
static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    guint8 digest[32];
    gsize length = sizeof digest;
    g_checksum_get_digest(checksum, digest, &length);
    return g_base64_encode(digest, length);
}

/* Only the page's own style and script run, nothing is fetched, and no string can be parsed as markup. */
static void append_policy(GString *out)
{
    g_autofree char *style = digest_of(html_style), *script = digest_of(html_script);
    g_string_append_printf(out,
                           "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; "
                           "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
                           style, script);
}

/* With no '<' in it, no text can end the element or open a comment. JSON has that character only within strings. */
static void append_data(GString *out, const Value *data)
{
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, data, JSON_COMPACT);
    const char *rest = json->str;
    for (const char *bracket; (bracket = strchr(rest, '<')); rest = bracket + 1)
        g_string_append(g_string_append_len(out, rest, bracket - rest), "\\u003c");
    g_string_append(out, rest);
}

/* Copies the template up to a placeholder, and moves past that. */
static GString *copy_until(GString *out, const char **template, const char *placeholder)
{
    const char *start = *template, *end = strstr(start, placeholder);
    g_assert(end);
    *template = end + strlen(placeholder);
    return g_string_append_len(out, start, end - start);
}

void island_write_page(const Island *island, Page *page)
{
    GString *out = page->text;
    const char *template = html_template;
    append_policy(copy_until(out, &template, "{{policy}}"));
    g_string_append(copy_until(out, &template, "{{style}}"), html_style);
    append_data(copy_until(out, &template, "{{data}}"), island->root);
    g_string_append(copy_until(out, &template, "{{script}}"), html_script);
    g_string_append(out, template);
}
