/* Runs other programs. A child gets no descriptor but the three that it is given, and the usual signal handling. */
#pragma once
#include <sys/types.h>

#include "net/loop.h"

typedef struct Process Process;

typedef struct {
    const char *const *argv;        /* Ends in NULL. The first is found by process_find. */
    const char *const *environment; /* NULL for this process's. */
    const char *folder;             /* To start in, or NULL. */
    int input;                      /* 0 for /dev/null. */
    int output, errors;             /* Each 0 for this process's standard error. */
    bool shares_input;              /* Reads this process's standard input instead. */
    bool is_detached;               /* From the terminal, and so from Ctrl-C. */
} Launch;

/* Looks on PATH, and where the system keeps its administrator's programs. NULL if it is in neither. */
char *process_find(const char *program);

/* 0 for a failure. */
pid_t process_spawn(const Launch *launch, GError **error);

/* Blocks until a child has ended, and gives its status as waitpid does. */
int process_await(pid_t child);

/* "exit status 2" or "signal 9". */
const char *process_describe(Arena *arena, int status);

/* A file in memory, to be read from its start. Close it. -1 for a failure. */
int process_input(const char *text);

/* Blocks until the program has ended, and gives all that it wrote. For a failure, that is in the error. */
char *process_run(Launch launch, GError **error);

/* output is empty unless it was gathered. The process is no more once this is called. */
typedef void ExitHandler(void *context, int status, const char *output);

/* Gathers what the program writes, unless launch names a place for its output. */
Process *process_start(Loop *loop, Launch launch, ExitHandler *on_exit, void *context, GError **error);

/* Accepts NULL. Sends a signal, unless that is 0, and blocks until the process has ended. Its handler is not called. */
void process_end(Process *process, int signal_number);
