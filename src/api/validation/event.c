/* Events. Those of events.k8s.io are held to more than those of the core group. */
#include "api/validation/areas.h"

enum { LONGEST_WORD = 128, LONGEST_NOTE = 1024 };

#define ONLY_IN_OLD_FORM .forbidden = "needs to be unset"

static const Rule new_form_rules[] = {
    {"metadata", MEMBERS({"name", .syntax = syntax_subdomain})},
    {"eventTime", REQUIRED},
    {"type", REQUIRED, CHOICES("Normal", "Warning")},
    {"reportingController", .path = "reportingComponent", REQUIRED, .syntax = syntax_label_key},
    {"reportingInstance", REQUIRED, .longest = LONGEST_WORD},
    {"action", REQUIRED, .longest = LONGEST_WORD},
    {"reason", REQUIRED, .longest = LONGEST_WORD},
    {"note", .path = "message", .longest = LONGEST_NOTE},
    {"series", MEMBERS({"count", REQUIRED, AT_LEAST(2)}, {"lastObservedTime", REQUIRED})},
    {"deprecatedFirstTimestamp", .path = "firstTimestamp", ONLY_IN_OLD_FORM},
    {"deprecatedLastTimestamp", .path = "lastTimestamp", ONLY_IN_OLD_FORM},
    {"deprecatedCount", .path = "count", ONLY_IN_OLD_FORM},
    {0},
};

static void check_event(const Checker *checker, const Field *event)
{
    if (field_is(event, "apiVersion", "events.k8s.io/v1")) {
        check_members(checker, event, new_form_rules);
        return;
    }
    const Field *namespace = FIELD(FIELD(event, "involvedObject"), "namespace");
    const char *own = value_text_at(event->value, "metadata.namespace");
    bool is_at_home = namespace->value ? value_text_is(namespace->value, own) : !*own || g_str_equal(own, "default");
    if (!is_at_home && !field_has(event, "eventTime"))
        refuse(checker, namespace, "does not match event.namespace");
}

const Rule event_rules[] = {{ITSELF, .check = check_event}, {0}};
