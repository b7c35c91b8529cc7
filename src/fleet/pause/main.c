/* The first process of each pod: it holds the pod's namespaces, reaps orphans, and ends on SIGTERM or SIGINT.
 * It is a static program of its own. Where its system calls are spelled out, it needs no C library. */
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ENTRY __attribute__((force_align_arg_pointer)) void _start(void)

static long call(long number, long a, long b, long c, long d)
{
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
}
#else
#define ENTRY int main(void)
#define call syscall
#endif

ENTRY;

ENTRY
{
    uint64_t awaited = 1U << (SIGTERM - 1) | 1U << (SIGINT - 1) | 1U << (SIGCHLD - 1);
    call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&awaited, 0, sizeof awaited);
    for (;;) {
        long received = call(SYS_rt_sigtimedwait, (long)&awaited, 0, 0, sizeof awaited);
        if (received == SIGTERM || received == SIGINT)
            call(SYS_exit_group, 0, 0, 0, 0);
        while (call(SYS_wait4, -1, 0, WNOHANG, 0) > 0)
            continue;
    }
}
