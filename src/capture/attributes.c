#include "attributes.h"

#include <time.h>

#define X86_REGISTERS UINT64_C(0xff0fff)
#define AARCH64_REGISTERS ((UINT64_C(1) << REGISTER_SLOTS) - 1)
enum { UNWOUND_STACK_BYTES = 16 << 10, IBS_PERIOD_STEP = 16 };

static struct perf_event_attr attributes_of(struct encoding encoding)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = (uint32_t)encoding.type,
        .config = encoding.configs[0],
        .config1 = encoding.configs[1],
        .config2 = encoding.configs[2],
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

struct perf_event_attr attributes_of_dummy(void)
{
    struct perf_event_attr attributes =
        attributes_of((struct encoding){PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}});
    attributes.exclude_kernel = attributes.exclude_hv = true;
    return attributes;
}

struct perf_event_attr attributes_for_tracking(void)
{
    struct perf_event_attr attributes = attributes_of_dummy();
    // Build IDs are not asked for: on many kernels that spoils the records of other profilers.
    attributes.mmap = attributes.mmap2 = attributes.mmap_data = true;
    attributes.comm = attributes.comm_exec = attributes.task = true;
    return attributes;
}

static struct perf_event_attr with_modes(const struct plan *plan, struct encoding encoding)
{
    struct perf_event_attr attributes = attributes_of(encoding);
    attributes.exclude_user = plan->without_user;
    attributes.exclude_kernel = plan->without_kernel;
    return attributes;
}

struct perf_event_attr attributes_for_counting(const struct plan *plan, struct encoding encoding)
{
    struct perf_event_attr attributes = with_modes(plan, encoding);
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attributes;
}

struct perf_event_attr attributes_for_sampling(const struct plan *plan,
                                               const struct plan_part *part,
                                               struct sampling sampling)
{
    struct perf_event_attr attributes = with_modes(plan, part->encoding);
    attributes.precise_ip = part->precision & 3U;
    // The timer alone would sample a CPU that has nothing to do.
    attributes.exclude_idle = attributes.type == PERF_TYPE_SOFTWARE;
    attributes.freq = !sampling.period;
    attributes.sample_period = sampling.period ? sampling.period : sampling.frequency;
    if (part->is_ibs && sampling.period)
        attributes.sample_period = MAX(sampling.period / IBS_PERIOD_STEP, 1) * IBS_PERIOD_STEP;
    attributes.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CPU | part->measures;
    // Asked for its period, a software event with a fixed one samples every occurrence.
    if (attributes.freq)
        attributes.sample_type |= PERF_SAMPLE_PERIOD;
    if (sampling.stacks != STACKS_NONE)
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    // Newer kernels refuse an ordinary user the kernel's chain, even where it would be empty.
    attributes.exclude_callchain_kernel = plan->without_kernel;
    attributes.exclude_callchain_user = sampling.stacks == STACKS_DWARF;
    if (host.architecture == ARCHITECTURE_UNKNOWN)
        return attributes;
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user =
        host.architecture == ARCHITECTURE_X86_64 ? X86_REGISTERS : AARCH64_REGISTERS;
    // Unless asked for these too, many kernels drop the registers that PEBS saved, and pair its
    // instruction with those of the interrupt that follows.
    if (part->precision && !part->is_ibs) {
        attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
        attributes.sample_regs_intr = attributes.sample_regs_user;
    }
    bool unwinds = sampling.stacks == STACKS_AUTOMATIC || sampling.stacks == STACKS_DWARF;
    attributes.sample_stack_user = unwinds ? UNWOUND_STACK_BYTES : SPILL_STACK_BYTES;
    return attributes;
}

struct record_format attributes_format(const struct perf_event_attr *attributes, uint8_t stream)
{
    return (struct record_format){
        .sample_type = attributes->sample_type,
        .user_register_mask = attributes->sample_regs_user,
        .interrupt_register_mask = attributes->sample_regs_intr,
        .fixed_period = attributes->sample_period,
        .sample_id_all = true,
        .ignores_build_id_flag = true,
        .architecture = host.architecture,
        .stream = stream,
    };
}
