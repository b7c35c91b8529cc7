/* An audit as JSON or YAML. */
#pragma once
#include "plan/audit/audit.h"
#include "report/record.h"

void audit_record_write(Record *record, const Audit *audit);
