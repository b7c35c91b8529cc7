/* Errors and warnings about the input, for people and for programs. */
#pragma once
#include "doc/fault.h"
#include "report/record.h"

/* By file and line. Faults of one line keep their order. */
void faults_sort(Faults *faults);

/* As a compiler does, `file:line: error: Kind namespace/name: field: message`: the warnings, then the errors. */
void faults_print(Page *page, const Faults *faults);

/* The lists `errors` and `warnings`, whole. */
void faults_write(Record *record, const Faults *faults);
