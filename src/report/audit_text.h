/* An audit, for people. */
#pragma once
#include "plan/audit/audit.h"
#include "report/story.h"

void audit_text_print(const Story *story, const Audit *audit);
