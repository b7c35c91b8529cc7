#include "api/validation/seen.h"

#include "base/text.h"

const Value *seen_find(const Seen *seen, const char *name)
{
    for (size_t i = 0; i < seen->n; i++) {
        if (text_equal(seen->names[i], name))
            return seen->values[i];
    }
    return seen->rest ? g_hash_table_lookup(seen->rest, name) : NULL;
}

bool seen_add(Seen *seen, const char *name, const Value *value)
{
    if (seen_find(seen, name))
        return false;
    if (seen->n < SEEN_INLINE) {
        seen->names[seen->n] = name;
        seen->values[seen->n++] = value;
        return true;
    }
    if (!seen->rest)
        seen->rest = g_hash_table_new(g_str_hash, g_str_equal);
    return g_hash_table_insert(seen->rest, (void *)name, (void *)value);
}

void seen_add_all(Seen *seen, const Value *list, const char *key)
{
    VALUE_EACH (item, list)
        seen_add(seen, value_text(*key ? value_get(item, key) : item), item);
}

void seen_clear(Seen *seen)
{
    g_clear_pointer(&seen->rest, g_hash_table_unref);
    seen->n = 0;
}
