/* Tells what an object of the input is, from its apiVersion and kind. */
#pragma once
#include "doc/fault.h"
#include "doc/schema.h"

/* The built-in resource. NULL for a custom one, and after an error. An object that a server has stored may have any
 * version of its group, since that server may be older or newer. */
const Resource *intake_identify(const Value *object, bool is_stored, Arena *arena, Faults *faults);
