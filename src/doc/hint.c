#include "doc/hint.h"

#include <glib.h>
#include <string.h>

typedef struct {
    const char *clue, *hint;
} Hint;

static const char table_output[] = "this looks like a table from `kubectl get`; add -o yaml";
static const char web_page[] = "this looks like a web page; download the raw file";
static const char curly_quotes[] = "the line has curly quotes; use straight ones";
static const char indentation[] = "check the indentation, and that each quoted value ends at its quote";

static const Hint document_starts[] = {
    {"NAME  ", table_output},
    {"NAMESPACE  ", table_output},
    {"Name:   ", "this looks like the output of `kubectl describe`; use `kubectl get -o yaml`"},
    {"<!DOCTYPE", web_page},
    {"<!doctype", web_page},
    {"<html", web_page},
};

static const Hint line_starts[] = {
    {"```", "this is a Markdown fence; remove it"},
    {"<<<<<<<", "this is an unresolved merge conflict"},
    {"=======", "this is an unresolved merge conflict"},
    {"%", "kubectl takes no directive such as %YAML; remove the line"},
    {"//", "`//` starts no comment in YAML or JSON"},
    {"$ ", "this looks like a shell prompt; remove the line"},
    {"\u2014", "a long dash stands where a hyphen belongs"},
    {"\u2013", "a long dash stands where a hyphen belongs"},
};

static const Hint line_parts[] = {
    {"{{", "`{{` looks like a template that was not rendered; for a chart, use `helm template`"},
    {"\u00A0", "the line has a non-breaking space (U+00A0); use a plain space"},
    {"\u200B", "the line has a zero-width space (U+200B); remove it"},
    {"\uFEFF", "the line has a byte order mark (U+FEFF), as where two files were joined; remove it"},
    {"\u201C", curly_quotes},
    {"\u201D", curly_quotes},
};

static const Hint yaml_problems[] = {
    {"mapping values are not allowed", "check the indentation and the colon of the line before, or quote a value "
                                       "that holds `: `"},
    {"could not find expected ':'", "a key needs a colon and a space after it"},
    {"did not find expected key", indentation},
    {"did not find expected '-'", indentation},
    {"sequence entries are not allowed", "a list starts on a line of its own; quote a `-` that is text"},
    {"unexpected end of stream", "a quote is never closed; was the file cut short?"},
    {"did not find expected ','", "a comma or a closing bracket is missing"},
    {"unknown escape character", "write a backslash as `\\\\`, or use single quotes"},
    {"cannot start any token", "quote a value that starts with @, ` or %"},
    {"alphabetic or numeric character", "quote a value that starts with * or &"},
    {"found unexpected ':'", "put a space after the colon, or quote the value"},
};

static gboolean contains(const char *text, const char *clue)
{
    return strstr(text, clue) != NULL;
}

static const char *find_hint(const Hint *hints, size_t n, gboolean (*matches)(const char *, const char *),
                             const char *text)
{
    for (size_t i = 0; i < n; i++) {
        if (matches(text, hints[i].clue))
            return hints[i].hint;
    }
    return NULL;
}

const char *hint_for_document(const char *first_line)
{
    return find_hint(document_starts, G_N_ELEMENTS(document_starts), g_str_has_prefix, first_line);
}

const char *hint_for_line(const char *line)
{
    const char *hint = find_hint(line_starts, G_N_ELEMENTS(line_starts), g_str_has_prefix, line + strspn(line, " \t"));
    return hint ? hint : find_hint(line_parts, G_N_ELEMENTS(line_parts), contains, line);
}

const char *hint_for_json(const char *line)
{
    if (g_str_has_prefix(line, "---") || line[0] == '#')
        return "after two JSON objects with no `---` between them, only JSON may follow";
    return hint_for_line(line);
}

const char *hint_for_yaml(const char *problem, const char *line)
{
    if (memchr(line, '\t', strspn(line, " \t-")))
        return "the line is indented with a tab; use spaces";
    const char *hint = hint_for_line(line);
    return hint ? hint : find_hint(yaml_problems, G_N_ELEMENTS(yaml_problems), contains, problem);
}
