/* What is wrong with the input: every error and warning, each with its place. A zeroed Faults is empty. */
#pragma once
#include "base/span.h"
#include "doc/field.h"

/* The API server's classes of field errors. */
typedef enum {
    FAULT_INVALID,
    FAULT_REQUIRED,
    FAULT_FORBIDDEN,
    FAULT_UNSUPPORTED,
    FAULT_DUPLICATE,
    FAULT_MISSING, /* A name that refers to nothing. */
    FAULT_FROZEN,  /* A change within a spec, for which the server forbids the spec as a whole. */
} FaultClass;

typedef struct {
    const char *file;   /* "" when the object came from no file. */
    uint32_t line;      /* 0 when unknown. */
    const char *object; /* "Deployment shop/web", or "". */
    const char *field;  /* "" when it concerns no one field. */
    const char *message;

    /* For an API server's answer. */
    FaultClass class;
    const char *value;  /* The JSON of the field. NULL where that is absent or long. */
    const char *detail; /* In place of the message, where clients and people know kube-apiserver's words; or NULL. */
} Fault;

typedef SPAN(Fault) FaultList;

typedef struct {
    Arena arena;
    FaultList errors, warnings;
    /* What is being checked: borrowed, and copied into each fault. Any may be NULL. */
    const char *file, *kind, *namespace, *name;
} Faults;

/* field may be NULL. */
void fault_error(Faults *faults, const Field *field, const char *format, ...) G_GNUC_PRINTF(3, 4);
void fault_warning(Faults *faults, const Field *field, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* An error is FAULT_INVALID and has no detail, unless this follows it. Copies detail, which may be NULL. */
void fault_classify(Faults *faults, FaultClass class, const char *detail);

/* For faults of the text itself, which have a line but no field. */
void fault_error_at_line(Faults *faults, uint32_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);
void fault_warning_at_line(Faults *faults, uint32_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);

void faults_clear(Faults *faults);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Faults, faults_clear)
