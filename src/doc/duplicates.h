/* Warns of values that are lost to a later key of the same name. kubectl says nothing of them. */
#pragma once
#include "doc/builder.h"
#include "doc/fault.h"

void duplicates_report(const Tree *tree, Faults *faults);
