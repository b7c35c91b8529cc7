/* The vocabulary in which validation is written: a table of rules for each message. The walk visits only the members
 * that a document has, and a function takes over where a rule concerns more than one field.
 *
 * Faults go where the server reports them. That is not always where the field stands, so a rule can rename its step
 * of the path; the line of a fault is always the value's own. */
#pragma once
#include "api/validation/seen.h"
#include "api/validation/syntax.h"
#include "doc/fault.h"

/* The pod or template under inspection. */
typedef struct {
    const Value *spec;
    const char *name; /* NULL for a template. */
    Seen volumes, claims;
} PodContext;

typedef struct {
    Arena *arena;
    Faults *faults;
    const Value *object;
    const Value *old; /* NULL for a new object. */
    const PodContext *pod;
} Checker;

typedef void Check(const Checker *checker, const Field *field);

typedef struct Rule {
    const char *key;   /* NULL ends a table. */
    const char *path;  /* The server's name for the member, where that differs. "" when it leaves the step out. */
    bool required;     /* Neither absent nor empty. */
    bool may_be_empty; /* An empty text is not checked. */
    bool is_local;     /* In a pod: no other rule reads the texts and numbers within it. */
    bool bounded;

    /* For the member or, if it is a list, for each item. */
    int64_t least, most;
    const char *range; /* The server's words for those bounds, where they are not its usual ones. */
    size_t longest;
    const char *const *choices;
    Syntax *syntax;
    const struct Rule *members;
    const struct Rule *one_of; /* Exactly one of these members must be there. */
    Check *each;

    /* For the member as a whole. */
    const char *unique; /* The member by which items must differ; ITSELF for a list of texts. */
    size_t most_items;
    Check *check;
    const char *forbidden; /* Why it must not be there. */
} Rule;

/* As a key: the map that the table describes. Such rows come last. */
#define ITSELF ""

#define REQUIRED .required = true
#define LOCAL .is_local = true
#define BETWEEN(low, high) .bounded = true, .least = (low), .most = (high)
#define AT_LEAST(low) BETWEEN(low, INT64_MAX)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CHOICES(...) .choices = WORDS(__VA_ARGS__)
#define RULES(...) ((const Rule[]){__VA_ARGS__, {0}})
#define MEMBERS(...) .members = RULES(__VA_ARGS__)

/* The same place under another name. Lives to the end of the enclosing block. */
#define RENAMED(field, name) (&(const Field){.parent = (field)->parent, .value = (field)->value, .key = (name)})

/* The same value under another parent. */
#define MOVED(field, new_parent) (&(const Field){.parent = (new_parent), .value = (field)->value, .key = (field)->key})

#define refuse(checker, ...) fault_error((checker)->faults, __VA_ARGS__)
#define refuse_as(class, checker, ...) refuse_with(class, NULL, checker, __VA_ARGS__)

/* detail is what an API server's answer says in place of the message. */
#define refuse_with(class, detail, checker, ...) \
    (refuse(checker, __VA_ARGS__), fault_classify((checker)->faults, class, detail))

#define IMMUTABLE "field is immutable"

/* NULL when the table has no row for that member. */
const Rule *rule_for(const Rule *rules, const char *key);

/* Both do nothing for an absent field. */
void check_members(const Checker *checker, const Field *map, const Rule *rules);
void check_rule(const Checker *checker, const Field *field, const Rule *rule);

/* Each returns whether the field passed. */
bool check_syntax(const Checker *checker, const Field *field, Syntax *syntax);
bool check_text(const Checker *checker, const Field *at, const char *text, Syntax *syntax);
bool check_choice(const Checker *checker, const Field *field, const char *const *choices);
bool check_required(const Checker *checker, const Field *field);

/* For a text that may be absent, but not empty. */
Check check_not_blank;

/* Refuses a field that is there. */
void check_absent(const Checker *checker, const Field *field, const char *why);

/* Refuses a name that no item of list has, and suggests one that does. */
void refuse_unknown_name(const Checker *checker, const Field *name, const Value *list, const char *noun);

static inline bool field_is(const Field *map, const char *key, const char *text)
{
    return value_text_is(value_get(map->value, key), text);
}

static inline bool field_has(const Field *map, const char *key)
{
    return value_get(map->value, key);
}

static inline bool field_is_true(const Field *map, const char *key)
{
    return value_bool(value_get(map->value, key), false);
}
