// A make-believe JIT compiler. It runs a copy of a loop from anonymous memory, whose address it
// prints. Each SIGUSR1 puts the other of two loops at that address, and prints again.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COPIED_BYTES = 128 };
static volatile sig_atomic_t version;

__attribute__((aligned(COPIED_BYTES))) static unsigned long multiply(unsigned long value)
{
    for (long i = 0; i < 100000; i++)
        value = value * 0x1234567 + 1;
    return value;
}

__attribute__((aligned(COPIED_BYTES))) static unsigned long shift(unsigned long value)
{
    for (long i = 0; i < 77777; i++)
        value = (value ^ (value >> 9) ^ (value << 21)) + 0x765;
    return value;
}

static void next_version(int signal_number)
{
    version += signal_number != 0;
}

// With an argument the memory is a file in memory, as runtimes that map their code twice have it.
int main(int count, char **arguments)
{
    int file = count > 1 ? (int)syscall(SYS_memfd_create, arguments[1], 0) : -1;
    if (file >= 0 && ftruncate(file, 4096) != 0)
        return 1;
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    signal(SIGUSR1, next_version);
    alarm(120);
    for (volatile unsigned long value = 1;;) {
        int running = version;
        memcpy(code, (const void *)(running % 2 ? shift : multiply), COPIED_BYTES);
        __builtin___clear_cache(code, code + COPIED_BYTES);
        printf("%lx %x\n", (unsigned long)code, COPIED_BYTES);
        fflush(stdout);
        while (running == version)
            value = ((unsigned long (*)(unsigned long))code)(value);
    }
}
