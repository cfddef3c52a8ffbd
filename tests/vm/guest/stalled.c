// stalled OFFSET PROGRAM samples a program's cycles, and prints a perf.data stream that looks as
// if the instruction before that file offset had stalled. An emulator gives every instruction the
// same time, so most samples elsewhere are left out. Those that remain are as the kernel made them.
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RING_BYTES = 8 << 20, PAGE_BYTES = 4096, KEPT_ELSEWHERE = 200, HEADER_ATTR = 64 };

struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    char path[];
};

static const struct perf_event_attr cycles = {
    .size = sizeof cycles,
    .type = PERF_TYPE_HARDWARE,
    .config = PERF_COUNT_HW_CPU_CYCLES,
    .sample_period = 100003,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER,
    .sample_regs_user = (UINT64_C(1) << 33) - 1,
    .disabled = 1,
    .enable_on_exec = 1,
    .exclude_kernel = 1,
    .mmap = 1,
    .comm = 1,
    .sample_id_all = 1,
};

static void print_header(void)
{
    const uint64_t header_size = 16, id = 1;
    const struct perf_event_header header = {
        .type = HEADER_ATTR,
        .size = sizeof header + sizeof cycles + sizeof id,
    };
    fputs("PERFILE2", stdout);
    fwrite(&header_size, sizeof header_size, 1, stdout);
    fwrite(&header, sizeof header, 1, stdout);
    fwrite(&cycles, sizeof cycles, 1, stdout);
    fwrite(&id, sizeof id, 1, stdout);
}

static void print_records(const char *records, size_t size, const char *program, uint64_t offset)
{
    uint64_t after_stall = 0, elsewhere = 0;
    for (const char *end = records + size; records < end;) {
        const struct perf_event_header *header = (const void *)records;
        const struct mapping_record *mapping = (const void *)records;
        const uint64_t *ip = (const void *)(header + 1);
        if (header->type == PERF_RECORD_MMAP && strcmp(mapping->path, program) == 0)
            after_stall = mapping->start + offset - mapping->offset;
        if (header->type != PERF_RECORD_SAMPLE || *ip == after_stall ||
            ++elsewhere % KEPT_ELSEWHERE == 0)
            fwrite(records, header->size, 1, stdout);
        records += header->size;
    }
}

int main(int argc, char **argv)
{
    pid_t child = argc == 3 ? fork() : -1;
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        raise(SIGSTOP);
        execl(argv[2], argv[2], NULL);
    }
    if (child <= 0 || waitpid(child, NULL, WUNTRACED) != child)
        return 2;
    int event = (int)syscall(SYS_perf_event_open, &cycles, child, -1, -1, 0);
    char *ring = mmap(NULL, PAGE_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    const volatile struct perf_event_mmap_page *control = (const void *)ring;
    if (ring == MAP_FAILED) {
        perror("cycles");
        kill(child, SIGKILL);
        return 1;
    }
    kill(child, SIGCONT);
    while (control->data_head < RING_BYTES / 4)
        usleep(10000);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    print_header();
    print_records(ring + PAGE_BYTES, control->data_head, argv[2], strtoull(argv[1], NULL, 0));
    return 0;
}
