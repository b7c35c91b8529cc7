#include "plan/steps/verb.h"

static bool refuse_syntax(const Parse *parse, const char *at)
{
    if (*at == '$' || *at == '`') {
        int length = *at == '`' ? 1 : at[1] == '(' ? 2 : 1 + (int)strcspn(at + 1, " \t\n\"'");
        return parse_fail(parse,
                          "%.*s asks for a shell's expansion, and no shell sees a step: write the value out, or put "
                          "single quotes around it if it is meant as it stands",
                          length, at);
    }
    if (*at == '(' || *at == ')')
        return parse_fail(parse, "%c is shell syntax: put quotes around a selector, as in -l 'tier in (a,b)'", *at);
    const char *word = *at == '\n' ? "a new line" : arena_strndup(parse->arena, at, at[1] == *at ? 2 : 1);
    return parse_fail(parse, "%s is shell syntax, and no shell sees a step: give one command to each --do", word);
}

static bool begins_expansion(const char *at)
{
    return *at == '`' || (*at == '$' && at[1] && (g_ascii_isalnum(at[1]) || strchr("({_@*#?!$-", at[1])));
}

/* Each of the next two copies the text of a word to *out, and returns what follows it, or NULL after an error. */
static const char *read_quoted(const Parse *parse, const char *at, char **out)
{
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        if (quote == '"' && begins_expansion(at)) {
            refuse_syntax(parse, at);
            return NULL;
        }
        bool is_escape = quote == '"' && *at == '\\' && at[1] && strchr("$`\"\\\n", at[1]);
        if (!is_escape || *++at != '\n')
            *(*out)++ = *at;
    }
    if (!*at)
        parse_fail(parse, "the quote %c is never closed", quote);
    return *at ? at + 1 : NULL;
}

static const char *read_word(const Parse *parse, const char *at, char **out)
{
    while (at && *at && !g_ascii_isspace(*at)) {
        if (*at == '\'' || *at == '"') {
            at = read_quoted(parse, at, out);
        } else if (*at == '\\' && at[1]) {
            if (at[1] != '\n')
                *(*out)++ = at[1];
            at += 2;
        } else if (strchr("|&;<>()", *at) || begins_expansion(at)) {
            refuse_syntax(parse, at);
            return NULL;
        } else {
            *(*out)++ = *at++;
        }
    }
    return at;
}

/* Passes over blanks, continued lines and comments. */
static const char *next_word(const char *at, bool *is_on_new_line)
{
    for (;;) {
        *is_on_new_line |= *at == '\n';
        if (g_ascii_isspace(*at))
            at++;
        else if (*at == '\\' && at[1] == '\n')
            at += 2;
        else if (*at == '#')
            at += strcspn(at, "\n");
        else
            return at;
    }
}

bool words_split(const Parse *parse, const char *command, Words *words)
{
    char *out = arena_take(parse->arena, strlen(command) + 1);
    for (const char *at = command; at;) {
        bool is_on_new_line = false;
        at = next_word(at, &is_on_new_line);
        if (!*at)
            return true;
        if (is_on_new_line && words->n > 0)
            return refuse_syntax(parse, "\n");
        span_append(parse->arena, *words, out);
        at = read_word(parse, at, &out);
        *out++ = '\0';
    }
    return false;
}

Words words_of_list(Arena *arena, const char *list)
{
    Words words = {0};
    do {
        size_t length = strcspn(list, ",");
        span_append(arena, words, arena_strndup(arena, list, length));
        list += length;
    } while (*list++);
    return words;
}

const char *step_quote(Arena *arena, const char *word)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_";
    if (*word && !word[strspn(word, plain)])
        return word;
    g_autofree char *quoted = g_shell_quote(word);
    return arena_strdup(arena, quoted);
}
