// Traps where its variables have known values, and prints the registers and the stack there.
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

struct pair {
    long left, right;
};

static volatile long seed = 1000;

#ifdef __x86_64__
static void print_state(int signal_number, siginfo_t *details, void *context)
{
    static const int dwarf_order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                      REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    (void)signal_number, (void)details;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    for (int i = 0; i < 17; i++)
        printf("%lld ", registers[dwarf_order[i]]);
    const long *stack = (const long *)registers[REG_RSP]; // NOLINT(performance-no-int-to-ptr)
    for (int word = -16; word < 48; word++)
        printf("%ld ", stack[word]);
    fflush(stdout);
    _exit(0);
}

INLINE long stop(long inner, const long *slots)
{
    __asm__ volatile("hlt" : "+r"(inner) : "r"(slots) : "memory");
    return inner + seed;
}

__attribute__((noinline)) long probe(long argument, struct pair pair)
{
    long slots[2] = {seed + 5, seed + 6};
    long local = seed + 4;
    long result = stop(seed + 7, slots);
    return (((result ^ argument) * pair.left) ^ pair.right) * local;
}

int main(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = print_state, .sa_flags = SA_SIGINFO},
              NULL);
    return (int)probe(seed + 1, (struct pair){seed + 2, seed + 3});
}
#endif
