/* Builds the runtime's messages in an arena. They borrow their text. */
#pragma once
#include "agent/cri/cri.pb-c.h"
#include "base/span.h"

/* A new message with its defaults: new_message(arena, Runtime__V1__Mount, mount). */
#define new_message(arena, Type, name) ((Type *)message_in((arena), &runtime__v1__##name##__descriptor))

static inline void *message_in(Arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_take(arena, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

/* Appends to a repeated field that has only grown this way. */
#define message_append(arena, message, field, item) \
    ((message)->field = \
         span_make_room((arena), (message)->field, (message)->n_##field, sizeof(__typeof__(*(message)->field))), \
     (message)->field[(message)->n_##field] = (item), (message)->n_##field++)

#define message_put(arena, message, field, key, value) \
    message_append((arena), (message), field, message_pair((arena), (key), (value)))

static inline Runtime__V1__KeyValue *message_pair(Arena *arena, const char *key, const char *value)
{
    Runtime__V1__KeyValue *pair = new_message(arena, Runtime__V1__KeyValue, key_value);
    pair->key = (char *)key;
    pair->value = (char *)value;
    return pair;
}
