/* kubectl scale */
#include "control/documents.h"
#include "plan/steps/verb.h"

static bool parse_scale(const Parse *parse, Words arguments)
{
    const char *given = parse->step->options[OPTION_REPLICAS];
    if (flags_number(parse->step, OPTION_REPLICAS, -1) < 0)
        return given ? parse_fail(parse, "--replicas must be 0 or more, not %s", given)
                     : parse_fail(parse, "it needs --replicas=COUNT");
    return selection_parse(parse, arguments, NEEDS_NAMES);
}

bool scale_check_kind(const Run *run, const Object *object)
{
    return (object->kind >= KIND_REPLICATION_CONTROLLER && object->kind <= KIND_STATEFUL_SET) ||
           run_fail(run, "%s has no replicas to scale", lookup_name(run->arena, object));
}

static bool edit(const Run *run, const Object *object, Value *document)
{
    if (!scale_check_kind(run, object))
        return false;
    int32_t replicas = ((const Workload *)object)->replicas;
    int64_t expected = flags_number(run->step, OPTION_CURRENT_REPLICAS, -1);
    if (expected != -1 && expected != replicas)
        return run_fail(run, "%s has %d replicas, not the %" G_GINT64_FORMAT " of --current-replicas",
                        lookup_name(run->arena, object), replicas, expected);
    value_set_int(run->arena, document_map(run->arena, document, "spec"), "replicas",
                  flags_number(run->step, OPTION_REPLICAS, 0));
    return true;
}

static bool run_scale(const Run *run)
{
    return update_selected(run, edit);
}

const StepVerb scale_verb = {"scale", "TYPE NAME --replicas=COUNT",
                             TAKES(SELECTOR) | TAKES(ALL) | TAKES_FILES | TAKES(REPLICAS) | TAKES(CURRENT_REPLICAS),
                             parse_scale, run_scale};
