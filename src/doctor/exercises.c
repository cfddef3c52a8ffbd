// The loops are assembly, so that no compiler moves the culprit.
#include "exercises.h"

#include "whystall/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum { LINE_BYTES = 64, LEAST_MEMORY = 16 << 20, MOST_MEMORY = 256 << 20 };

#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"

// clang-format off
#if defined(__x86_64__)
#define FILLER ".rept 16\n add $1, %rax\n .endr\n"
__asm__(".pushsection .text\n .p2align 6\n"
        LABEL(exercise_chase) LABEL(exercise_load) "mov 8(%rdi), %rdi\n" FILLER
        "jmp exercise_chase\n" LABEL(exercise_chase_end)
        LABEL(exercise_flip) "imul $0x5851f42d, %rdi, %rdi\n add $1, %rdi\n"
        LABEL(exercise_branch) "js 1f\n nop\n nop\n" FILLER "1:\n" FILLER
        "jmp exercise_flip\n" LABEL(exercise_flip_end)
        LABEL(exercise_touch) LABEL(exercise_store) "mov %rdi, 8(%rdi)\n ret\n"
        LABEL(exercise_touch_end) ".popsection");
#elif defined(__aarch64__)
#define FILLER ".rept 16\n add x2, x2, 1\n .endr\n"
__asm__(".pushsection .text\n .p2align 6\n"
        LABEL(exercise_chase) LABEL(exercise_load) "ldr x0, [x0, 8]\n" FILLER
        "b exercise_chase\n" LABEL(exercise_chase_end)
        LABEL(exercise_flip) "eor x0, x0, x0, lsl 13\n eor x0, x0, x0, lsr 7\n"
        "eor x0, x0, x0, lsl 17\n"
        LABEL(exercise_branch) "tbz x0, 63, 1f\n" FILLER "1:\n" FILLER
        "b exercise_flip\n" LABEL(exercise_flip_end)
        LABEL(exercise_touch) LABEL(exercise_store) "str x0, [x0, 8]\n ret\n"
        LABEL(exercise_touch_end) ".popsection");
#else
#error "whystall runs on x86-64 and AArch64"
#endif
// clang-format on

#pragma GCC visibility push(hidden)
void exercise_chase(void *line), exercise_flip(void *seed), exercise_touch(void *page);
extern const char exercise_load[], exercise_branch[], exercise_store[];
extern const char exercise_chase_end[], exercise_flip_end[], exercise_touch_end[];
#pragma GCC visibility pop

static void fault_forever(void *page)
{
    for (;;) {
        exercise_touch(page);
        madvise(page, (size_t)sysconf(_SC_PAGESIZE), MADV_DONTNEED);
    }
}

struct exercise exercise_for(enum event_kind kind)
{
    if (kind == EVENT_BRANCH_MISS)
        return (struct exercise){"branch", (uintptr_t)exercise_flip, (uintptr_t)exercise_branch,
                                 (uintptr_t)exercise_flip_end, exercise_flip};
    if (kind == EVENT_PAGE_FAULTS)
        return (struct exercise){"store", (uintptr_t)exercise_touch, (uintptr_t)exercise_store,
                                 (uintptr_t)exercise_touch_end, fault_forever};
    return (struct exercise){"load", (uintptr_t)exercise_chase, (uintptr_t)exercise_load,
                             (uintptr_t)exercise_chase_end, exercise_chase};
}

bool exercise_memory_init(struct exercise_memory *memory)
{
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t size = MOST_MEMORY;
    while (size > LEAST_MEMORY && size > installed / 16)
        size /= 2;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    // Huge pages would all fit in the TLB.
    madvise(start, size, MADV_NOHUGEPAGE);
    // This generator visits every number below a power of two.
    size_t lines = size / LINE_BYTES;
    for (size_t line = 0; line < lines; line++)
        ((char **)(start + line * LINE_BYTES))[1] =
            start + ((line * 1664525 + 1013904223) & (lines - 1)) * LINE_BYTES;
    *memory = (struct exercise_memory){start, size};
    return true;
}

void exercise_memory_deinit(struct exercise_memory *memory)
{
    munmap(memory->start, memory->size);
}
