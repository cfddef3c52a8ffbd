#include "sample.h"

#include "whystall/memory.h"

#include <linux/perf_event.h>

// Newer than the kernel headers that whystall builds with.
enum { BRANCH_COUNTERS = 1 << 19, NO_SLOT = 0xff };

// From perf's order. Segment registers have no slot.
static const uint8_t x86_slots[] = {
    X86_RAX,    X86_RBX,    X86_RCX,    X86_RDX,    X86_RSI,    X86_RDI,    X86_RBP,    X86_RSP,
    X86_RIP,    X86_RFLAGS, NO_SLOT,    NO_SLOT,    NO_SLOT,    NO_SLOT,    NO_SLOT,    NO_SLOT,
    X86_R8 + 0, X86_R8 + 1, X86_R8 + 2, X86_R8 + 3, X86_R8 + 4, X86_R8 + 5, X86_R8 + 6, X86_R15,
};

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static const uint8_t *read_array(struct cursor *body, uint64_t count, size_t item_size)
{
    return cursor_holds(body, count, item_size) ? cursor_bytes(body, count * item_size) : NULL;
}

static uint64_t read_if(struct cursor *body, uint64_t present)
{
    return present ? cursor_u64(body) : 0;
}

static void skip_counts(struct cursor *body, uint64_t format)
{
    size_t times =
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t words_each = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
    read_array(body, times, sizeof(uint64_t));
    read_array(body, members, words_each * sizeof(uint64_t));
}

static void skip_branches(struct cursor *body, uint64_t branch_type)
{
    uint64_t count = cursor_u64(body);
    read_if(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    read_array(body, count, sizeof(struct perf_branch_entry));
    if (branch_type & BRANCH_COUNTERS)
        read_array(body, count, sizeof(uint64_t));
}

// NULL unless the registers are those of 64-bit code.
static const uint8_t *read_register_block(struct cursor *body, uint64_t mask)
{
    uint64_t abi = cursor_u64(body);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return NULL;
    const uint8_t *values = read_array(body, count_bits(mask), sizeof(uint64_t));
    return abi == PERF_SAMPLE_REGS_ABI_64 ? values : NULL;
}

static unsigned register_slot(enum architecture architecture, unsigned perf_number)
{
    if (architecture == ARCHITECTURE_X86_64 && perf_number < COUNT_OF(x86_slots))
        return x86_slots[perf_number];
    return architecture == ARCHITECTURE_AARCH64 ? perf_number : NO_SLOT;
}

static void set_registers(struct registers *registers, enum architecture architecture,
                          uint64_t mask, const uint8_t *values)
{
    for (; values && mask; mask &= mask - 1, values += sizeof(uint64_t)) {
        unsigned slot = register_slot(architecture, (unsigned)__builtin_ctzll(mask));
        if (slot >= REGISTER_SLOTS)
            continue;
        memcpy(&registers->values[slot], values, sizeof(uint64_t));
        registers->known |= UINT64_C(1) << slot;
    }
}

static struct stack_copy read_stack(struct cursor *body)
{
    uint64_t reserved = cursor_u64(body);
    const uint8_t *bytes = cursor_bytes(body, reserved);
    uint64_t used = read_if(body, reserved);
    if (body->failed || !reserved)
        return (struct stack_copy){0};
    return (struct stack_copy){bytes, reserved, MIN(used, reserved)};
}

// Older CPUs report the level as flags, and newer ones as a number.
static enum memory_level level_of(uint64_t data_source)
{
    union perf_mem_data_src source = {.val = data_source};
    bool missed = (source.mem_lvl & PERF_MEM_LVL_MISS) && !(source.mem_lvl & PERF_MEM_LVL_HIT);
    if (missed)
        return LEVEL_UNKNOWN;
    switch (source.mem_lvl_num) {
    case PERF_MEM_LVLNUM_L1:
        return LEVEL_L1;
    case PERF_MEM_LVLNUM_L2:
        return LEVEL_L2;
    case PERF_MEM_LVLNUM_L3:
    case PERF_MEM_LVLNUM_L4:
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return LEVEL_L3;
    case PERF_MEM_LVLNUM_RAM:
    case PERF_MEM_LVLNUM_PMEM:
    case PERF_MEM_LVLNUM_CXL:
        return LEVEL_DRAM;
    default:
        break;
    }
    if (source.mem_lvl & (PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2))
        return LEVEL_DRAM;
    if (source.mem_lvl & (PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2))
        return LEVEL_L3;
    if (source.mem_lvl & PERF_MEM_LVL_L2)
        return LEVEL_L2;
    // A hit in a fill buffer waits for a line that is on its way from an unknown level.
    return source.mem_lvl & PERF_MEM_LVL_L1 ? LEVEL_L1 : LEVEL_UNKNOWN;
}

static void read_fixed_fields(const struct record_format *format, struct cursor *body,
                              struct record *record)
{
    struct sample *sample = &record->sample;
    uint64_t type = format->sample_type;
    sample->event_id = read_if(body, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = read_if(body, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID) {
        record->pid = (int32_t)cursor_u32(body);
        record->tid = (int32_t)cursor_u32(body);
    }
    record->time = read_if(body, type & PERF_SAMPLE_TIME);
    sample->measured.address = read_if(body, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        sample->event_id = cursor_u64(body);
    read_if(body, type & PERF_SAMPLE_STREAM_ID);
    sample->cpu = (uint32_t)read_if(body, type & PERF_SAMPLE_CPU);
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : MAX(format->fixed_period, 1);
}

// Everything between the fixed fields and the stack. Returns the user's registers.
static const uint8_t *read_variable_fields(const struct record_format *format, struct cursor *body,
                                           struct sample *sample)
{
    uint64_t type = format->sample_type;
    if (type & PERF_SAMPLE_READ)
        skip_counts(body, format->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->call_chain_length = cursor_u64(body);
        sample->call_chain = read_array(body, sample->call_chain_length, sizeof(uint64_t));
    }
    if (type & PERF_SAMPLE_RAW)
        cursor_bytes(body, cursor_u32(body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(body, format->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        return read_register_block(body, format->user_register_mask);
    return NULL;
}

static void read_measurements(uint64_t type, struct cursor *body, struct measured_access *measured)
{
    uint64_t weight = read_if(body, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    // The struct's upper half holds other latencies.
    measured->latency_cycles =
        (uint32_t)(type & PERF_SAMPLE_WEIGHT_STRUCT ? weight : MIN(weight, UINT32_MAX));
    measured->data_source = read_if(body, type & PERF_SAMPLE_DATA_SRC);
    measured->level = level_of(measured->data_source);
}

void sample_decode(const struct record_format *format, uint16_t misc, struct cursor *body,
                   struct record *record)
{
    struct sample *sample = &record->sample;
    uint64_t type = format->sample_type;
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample->stream = format->stream;
    sample->exact = misc & PERF_RECORD_MISC_EXACT_IP;
    sample->in_kernel = mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    read_fixed_fields(format, body, record);
    set_registers(&sample->registers, format->architecture, format->user_register_mask,
                  read_variable_fields(format, body, sample));
    if (type & PERF_SAMPLE_STACK_USER) {
        struct stack_copy stack = read_stack(body);
        sample->stack = stack.bytes;
        sample->stack_size = stack.used;
    }
    read_measurements(type, body, &sample->measured);
    read_if(body, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR) {
        const uint8_t *values = read_register_block(body, format->interrupt_register_mask);
        // A stack copy starts at the stack pointer of the user's registers, so those must stay.
        if (!sample->in_kernel && !sample->stack_size)
            set_registers(&sample->registers, format->architecture, format->interrupt_register_mask,
                          values);
    }
}

struct stack_copy sample_find_stack(const struct record_format *format, struct cursor body)
{
    if (!(format->sample_type & PERF_SAMPLE_STACK_USER))
        return (struct stack_copy){0};
    struct record skipped;
    read_fixed_fields(format, &body, &skipped);
    read_variable_fields(format, &body, &skipped.sample);
    return read_stack(&body);
}
