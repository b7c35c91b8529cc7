#include "plan/intake_anatomy.h"

#include "doc/entries.h"

/* What becomes of the text in one blank. */
typedef struct {
    const char **part; /* NULL for a blank that only the body has. */
    bool is_kept_apart;
} Role;

struct Anatomy {
    SPAN(Role) roles; /* Of the blanks, up to the last that has a part. */
    const char *name, *namespace, *node, **label_values;
    const LabelSet *labels; /* The latest. The next has the same keys, and often the same values. */
};

static bool is_text_or_absent(const Value *value)
{
    return !value || value->type == VALUE_STRING;
}

static bool holds_only_texts(const Value *map)
{
    VALUE_EACH (member, map) {
        if (member->type != VALUE_STRING)
            return false;
    }
    return !map || map->type == VALUE_MAP;
}

static void release(void *anatomy)
{
    labels_unref(((Anatomy *)anatomy)->labels);
}

Anatomy *anatomy_new(Arena *arena, const Value *sample, const Value *node, const Likeness *likeness, bool with_labels)
{
    const Value *metadata = value_get(sample, "metadata"), *labels = value_get(metadata, "labels");
    const Value *name = value_get(metadata, "name"), *namespace = value_get(metadata, "namespace");
    if (!value_is(metadata, VALUE_MAP) || !is_text_or_absent(name) || !is_text_or_absent(namespace) ||
        !is_text_or_absent(node) || !holds_only_texts(labels))
        return NULL;
    Anatomy *anatomy = arena_new(arena, Anatomy, 1);
    *anatomy = (Anatomy){.name = "", .namespace = "", .node = "", .labels = labels_new(labels)};
    arena_defer(arena, release, anatomy);
    anatomy->label_values = arena_new(arena, const char *, anatomy->labels->n);
    span_reserve(arena, anatomy->roles, likeness->blanks.n);
    const Value *label = value_first(labels);
    for (size_t i = 0; i < likeness->blanks.n; i++) {
        const Value *blank = likeness->blanks.items[i];
        Role *role = &anatomy->roles.items[i];
        if (blank == name) {
            *role = (Role){&anatomy->name, true};
        } else if (blank == node) {
            *role = (Role){&anatomy->node, true};
        } else if (blank == namespace) {
            *role = (Role){&anatomy->namespace, false};
        } else if (label && blank == label) {
            size_t place = labels_search(anatomy->labels, label->key) - anatomy->labels->items;
            *role = (Role){&anatomy->label_values[place], with_labels};
            label = label->next;
        }
        if (role->part)
            anatomy->roles.n = i + 1;
    }
    return anatomy;
}

Parts anatomy_read(Anatomy *anatomy, Bytes entries, Arena *arena)
{
    char *body = arena_take(arena, entries.size), *out = body;
    const char *next = entries.data, *uncopied = next;
    SPAN_EACH (role, anatomy->roles) {
        const char *start = next;
        Bytes text = entry_take(&next);
        if (role->part)
            *role->part = text.data;
        if (role->is_kept_apart && text.size > 0) {
            out = mempcpy(out, uncopied, start - uncopied);
            out = entry_close(out, mempcpy(out + sizeof(EntryLength), PLACEHOLDER, strlen(PLACEHOLDER)));
            uncopied = next;
        }
    }
    out = mempcpy(out, uncopied, entries.data + entries.size - uncopied);
    return (Parts){anatomy->name, anatomy->namespace, anatomy->node, anatomy->label_values, {body, out - body}};
}

const LabelSet *anatomy_labels(Anatomy *anatomy, const Parts *parts)
{
    const LabelSet *former = anatomy->labels;
    anatomy->labels = labels_with_values(former, parts->label_values);
    labels_unref(former);
    return labels_ref(anatomy->labels);
}
