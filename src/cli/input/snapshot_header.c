#include "cli/input/snapshot_header.h"

#define GROUP "berth/"
#define FORMAT GROUP "v1"

static const char *const cause_names[] = {[GAP_FORBIDDEN] = "Forbidden", [GAP_NOT_SERVED] = "NotServed"};

Value *snapshot_header_new(Arena *arena, Gaps gaps, Instant now)
{
    Value *header = value_new(arena, VALUE_MAP);
    value_set_text(arena, header, "apiVersion", FORMAT);
    value_set_text(arena, header, "kind", "Snapshot");
    Value *metadata = value_ensure(arena, header, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "name", "cluster");
    value_set_text(arena, metadata, "creationTimestamp", instant_format(arena, now - now % INSTANT_SECOND));
    value_set_text(arena, header, "berthVersion", BERTH_VERSION);
    Value *list = value_ensure(arena, header, "gaps", VALUE_LIST);
    SPAN_EACH (gap, gaps) {
        Value *entry = value_append(list, value_new(arena, VALUE_MAP));
        value_set_text(arena, entry, "kind", kind_name(gap->kind));
        value_set_text(arena, entry, "cause", cause_names[gap->cause]);
        if (gap->namespace)
            value_set_text(arena, entry, "readNamespace", gap->namespace);
    }
    return header;
}

bool snapshot_header_is(const Value *object)
{
    return value_text_is(value_get(object, "kind"), "Snapshot") &&
           g_str_has_prefix(value_text_at(object, "apiVersion"), GROUP);
}

bool snapshot_header_check(const Value *header, Arena *arena, Faults *faults)
{
    if (!value_text_is(value_get(header, "apiVersion"), FORMAT)) {
        fault_error_at_line(faults, header->line,
                            "this snapshot has the format %s, and berth " BERTH_VERSION " reads only " FORMAT
                            ": use berth %s or later",
                            value_text_at(header, "apiVersion"), value_text_at(header, "berthVersion"));
        return false;
    }
    Gaps gaps = {0};
    VALUE_EACH (entry, value_get(header, "gaps")) {
        const Value *namespace = value_get(entry, "readNamespace");
        bool is_unserved = value_text_is(value_get(entry, "cause"), cause_names[GAP_NOT_SERVED]);
        Gap gap = {kind_named(value_text_at(entry, "kind")), is_unserved ? GAP_NOT_SERVED : GAP_FORBIDDEN,
                   namespace ? value_text(namespace) : NULL};
        if (gap.kind != KIND_OTHER)
            span_append(arena, gaps, gap);
    }
    gaps_warn(gaps, faults);
    return true;
}
