#include "store/etcd/messages.h"

#include "base/span.h"

static ProtobufCBinaryData binary(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

KeyRange key_range_under(Arena *arena, const char *prefix)
{
    char *end = arena_strdup(arena, prefix);
    end[strlen(end) - 1]++;
    return (KeyRange){binary(prefix), binary(end)};
}

void key_range_pass(Arena *arena, KeyRange *range, const Etcd__Entries *page)
{
    ProtobufCBinaryData last = page->entries[page->n_entries - 1]->key;
    /* With its NUL, it is the least key that follows. */
    range->first = (ProtobufCBinaryData){last.len + 1, (uint8_t *)arena_strndup(arena, (char *)last.data, last.len)};
}

Etcd__Read etcd_read(KeyRange range, int64_t revision, int64_t limit)
{
    Etcd__Read read = ETCD__READ__INIT;
    read.key = range.first;
    read.end = range.end;
    read.revision = revision;
    read.limit = limit;
    return read;
}

bool etcd_entry_is(const Etcd__Entry *entry, const char *key)
{
    return entry->key.len == strlen(key) && memcmp(entry->key.data, key, entry->key.len) == 0;
}

const Etcd__Entry *etcd_find(const Etcd__Entries *entries, const char *key)
{
    for (size_t i = 0; i < entries->n_entries; i++) {
        if (etcd_entry_is(entries->entries[i], key))
            return entries->entries[i];
    }
    return NULL;
}

Bytes etcd_value(const Etcd__Entry *entry)
{
    return (Bytes){entry->value.len ? (const char *)entry->value.data : "", entry->value.len};
}

static void *message_new(Arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

Transaction *transaction_new(Arena *arena)
{
    return message_new(arena, &etcd__transaction__descriptor);
}

static Etcd__Condition *add_condition(Arena *arena, Transaction *to, const char *key, Etcd__Condition__Subject subject)
{
    Etcd__Condition *condition = message_new(arena, &etcd__condition__descriptor);
    condition->key = binary(key);
    condition->subject = subject;
    to->conditions = span_make_room(arena, to->conditions, to->n_conditions, sizeof(void *));
    return to->conditions[to->n_conditions++] = condition;
}

void transaction_if_created_at(Arena *arena, Transaction *transaction, const char *key, int64_t revision)
{
    add_condition(arena, transaction, key, ETCD__CONDITION__SUBJECT__CREATED)->created = revision;
}

void transaction_if_modified_at(Arena *arena, Transaction *transaction, const char *key, int64_t revision)
{
    add_condition(arena, transaction, key, ETCD__CONDITION__SUBJECT__MODIFIED)->modified = revision;
}

void transaction_if_unchanged_since(Arena *arena, Transaction *transaction, const char *key, int64_t revision)
{
    Etcd__Condition *condition = add_condition(arena, transaction, key, ETCD__CONDITION__SUBJECT__MODIFIED);
    condition->relation = ETCD__CONDITION__RELATION__LESS;
    condition->modified = revision + 1;
}

void transaction_if_holds(Arena *arena, Transaction *transaction, const char *key, const char *value)
{
    add_condition(arena, transaction, key, ETCD__CONDITION__SUBJECT__VALUE)->value = binary(value);
}

static Etcd__Action *add_action(Arena *arena, Transaction *to)
{
    to->actions = span_make_room(arena, to->actions, to->n_actions, sizeof(void *));
    return to->actions[to->n_actions++] = message_new(arena, &etcd__action__descriptor);
}

static Etcd__Put *add_put(Arena *arena, Transaction *transaction, const char *key)
{
    Etcd__Put *put = add_action(arena, transaction)->put = message_new(arena, &etcd__put__descriptor);
    put->key = binary(key);
    return put;
}

void transaction_put(Arena *arena, Transaction *transaction, const char *key, Bytes value)
{
    add_put(arena, transaction, key)->value = (ProtobufCBinaryData){value.size, (uint8_t *)value.data};
}

void transaction_touch(Arena *arena, Transaction *transaction, const char *key)
{
    add_put(arena, transaction, key)->keeps_value = true;
}

void transaction_delete_range(Arena *arena, Transaction *transaction, KeyRange range)
{
    Etcd__Delete *deletion = add_action(arena, transaction)->remove = message_new(arena, &etcd__delete__descriptor);
    deletion->key = range.first;
    deletion->end = range.end;
}

void transaction_delete(Arena *arena, Transaction *transaction, const char *key)
{
    transaction_delete_range(arena, transaction, (KeyRange){binary(key)});
}
