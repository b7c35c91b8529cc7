/* Assertions about trees and faults, which print what they found when they fail. */
#pragma once
#include "doc/fault.h"

/* The order of members does not count. */
void expect_tree(const Value *value, const char *yaml);

/* The list holds one fault, at field, whose message holds words. */
void expect_one_fault(FaultList list, const char *field, const char *words);

void expect_no_fault(FaultList list);
