/* Builds etcd's requests in an arena. They borrow the keys and values that they are given. */
#pragma once
#include "base/arena.h"
#include "base/bytes.h"
#include "store/etcd/rpc.pb-c.h"

typedef Etcd__Transaction Transaction;

/* From a first key up to, and without, an end. */
typedef struct {
    ProtobufCBinaryData first, end;
} KeyRange;

/* The keys that start with prefix, whose last byte is ASCII. */
KeyRange key_range_under(Arena *arena, const char *prefix);

/* Takes the keys up to and with the last of a page out of range. */
void key_range_pass(Arena *arena, KeyRange *range, const Etcd__Entries *page);

/* revision is 0 for the latest, and limit 0 for none. */
Etcd__Read etcd_read(KeyRange range, int64_t revision, int64_t limit);

/* NULL if it is not among them. */
const Etcd__Entry *etcd_find(const Etcd__Entries *entries, const char *key);
bool etcd_entry_is(const Etcd__Entry *entry, const char *key);
Bytes etcd_value(const Etcd__Entry *entry); /* Its data is never NULL. */

Transaction *transaction_new(Arena *arena);
void transaction_if_created_at(Arena *arena, Transaction *transaction, const char *key, int64_t revision);
void transaction_if_modified_at(Arena *arena, Transaction *transaction, const char *key, int64_t revision);
void transaction_if_unchanged_since(Arena *arena, Transaction *transaction, const char *key, int64_t revision);
void transaction_if_holds(Arena *arena, Transaction *transaction, const char *key, const char *value);
void transaction_put(Arena *arena, Transaction *transaction, const char *key, Bytes value);
void transaction_touch(Arena *arena, Transaction *transaction, const char *key); /* Only its revision changes. */
void transaction_delete(Arena *arena, Transaction *transaction, const char *key);
void transaction_delete_range(Arena *arena, Transaction *transaction, KeyRange range);
