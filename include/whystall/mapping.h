// A range of a process's address space, and the identity of what is mapped there.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KERNEL_PID = -1 };

struct build_id {
    uint8_t size; // 0: unknown
    uint8_t bytes[20];
};

enum mapping_kind {
    MAPPING_FILE,
    MAPPING_ANONYMOUS, // JIT code, if executable
    MAPPING_HEAP,
    MAPPING_STACK,
    MAPPING_VDSO,
    MAPPING_KERNEL,
};

// For anonymous and kernel mappings `file_offset` equals `start`: offsets are runtime addresses.
struct mapping {
    int32_t pid;
    enum mapping_kind kind;
    bool executable;
    uint64_t start, size, file_offset;
    const char *path; // As the process sees it, without " (deleted)". Untrusted
    struct build_id build_id;
    uint64_t device, inode;    // 0: unknown
    uint32_t inode_generation; // Tells apart files that had one inode number
    uint64_t time; // By when it was mapped, on the samples' clock; 0: before sampling began
};
