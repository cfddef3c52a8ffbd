#include "access.h"

#include "links.h"

// The share of the addresses that must lie beyond a cache for the access to be said to miss it.
// A miss costs several hits, so this is most of the time.
static const double MISSING_SHARE = 0.3;
// The same for addresses that are not weighted by their cost.
static const double MISSING_SHARE_OF_NEXT = 0.2;

// In nanoseconds, on any processor that runs at 1 GHz or more.
static const double LONGER_THAN_ANY_HIT = 12, LONGER_THAN_ANY_CACHE = 80;

enum confidence confidence_of_samples(uint64_t samples)
{
    return samples >= 100 ? CONFIDENCE_HIGH : samples >= 30 ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
}

bool is_streaming(const struct suspect *suspect)
{
    return suspect->cycle.pattern == PATTERN_SEQUENTIAL ||
           (suspect->cycle.pattern != PATTERN_STRIDED &&
            suspect->addresses.footprint.one_way >= SWEEPING);
}

static void limit_confidence(struct suspect *suspect, enum confidence most)
{
    suspect->confidence = MIN(suspect->confidence, most);
}

// In nanoseconds for each execution, or 0 if that is unknown.
static double wait_of(const struct suspect *suspect)
{
    return suspect->pace.in_loop * suspect->loop_share;
}

static bool stands_out(const struct suspect *suspect, struct prominence prominence)
{
    return prominence.times_even >= 2.5 || suspect->loop_share >= 0.6;
}

// A stream that keeps up costs the same at every element. One that does not waits where it enters
// a new line.
static bool stream_stalls(const struct inquiry *inquiry, const struct suspect *suspect,
                          struct prominence prominence)
{
    if (suspect->cycle.pattern != PATTERN_SEQUENTIAL ||
        code_at(&inquiry->code, suspect->leader)->cost == COST_STRING)
        return stands_out(suspect, prominence);
    double even = (double)llabs(suspect->cycle.stride) / inquiry->line_bytes;
    bool at_new_lines = suspect->addresses.first_in_line >= even + 0.3 * (1 - even);
    // A loop that does next to nothing with a word could go faster than memory delivers them.
    bool outruns_memory = even >= 0.125 && suspect->level == LEVEL_DRAM &&
                          suspect->loop_share >= 0.7 &&
                          code_at(&inquiry->code, suspect->leader)->cost == COST_CHEAP;
    return (at_new_lines || outruns_memory || even >= 0.25) &&
           (prominence.times_even >= 2 || suspect->loop_share >= 0.4);
}

// Whether one sample's address is as likely to be above the next one's as below.
static bool is_scattered(const struct footprint *footprint)
{
    return footprint->one_way > 0.3 && footprint->one_way < 0.65;
}

// A short loop that starts afresh at some far place, as over a string, waits on its first turn.
// What its later turns do is then beside the point.
static bool starts_scattered_runs(const struct inquiry *inquiry, const struct suspect *suspect,
                                  struct prominence prominence)
{
    if (suspect->pace.nanoseconds > 0 || !is_scattered(&suspect->addresses.footprint) ||
        code_at(&inquiry->code, suspect->leader)->cost != COST_CHEAP)
        return false;
    if (suspect->cycle.pattern == PATTERN_FIXED)
        return suspect->level >= LEVEL_L3 && prominence.times_even >= 4;
    bool skips =
        llabs(suspect->cycle.stride) > code_at(&inquiry->code, suspect->leader)->memory.size;
    return suspect->cycle.pattern == PATTERN_SEQUENTIAL && suspect->level == LEVEL_DRAM &&
           (suspect->loop_share >= 0.6 || (skips && prominence.times_even >= 4));
}

static enum memory_level level_of_event(const struct event *event)
{
    return event->kind == EVENT_LLC_MISS ? LEVEL_DRAM : LEVEL_UNKNOWN;
}

// The estimate is good to a factor of two at best, and other data shares the cache.
static bool is_borderline(const struct footprint *footprint, const struct machine *machine,
                          double share)
{
    struct footprint smaller = *footprint, larger = *footprint;
    smaller.cold_bytes /= 2;
    larger.cold_bytes *= 3;
    return footprint_level(&smaller, machine, share) != footprint_level(&larger, machine, share);
}

static enum memory_level level_of_addresses(const struct inquiry *inquiry, struct suspect *suspect)
{
    const struct addresses *addresses = &suspect->addresses;
    const struct machine *machine = inquiry->input->machine;
    if (addresses->count < LEAST_ADDRESSES) {
        suspect->remark = addresses->registers ? REMARK_ADDRESS_LOST : REMARK_NO_REGISTERS;
        return LEVEL_UNKNOWN;
    }
    if (!machine->l1_bytes) {
        suspect->remark = REMARK_NO_CACHE_SIZES;
        return LEVEL_UNKNOWN;
    }
    const struct footprint *footprint = &addresses->footprint;
    double share = addresses->of_next ? MISSING_SHARE_OF_NEXT : MISSING_SHARE;
    enum memory_level level = footprint_level(footprint, machine, share);
    limit_confidence(suspect, confidence_of_samples(addresses->count));
    if (has_many_addresses(code_at(&inquiry->code, suspect->leader)))
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    if (level == LEVEL_L1)
        return level;
    if (footprint_beyond(footprint, (double)machine->l1_bytes) < share) {
        suspect->remark = REMARK_SET_CONFLICT;
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    } else if (footprint->least_bytes * 8 < (double)machine->l1_bytes) {
        // So few addresses could as well be a handful of objects that lie far apart.
        suspect->remark = REMARK_FEW_SAMPLES;
        return LEVEL_UNKNOWN;
    } else if (footprint->least_bytes < (double)machine->l1_bytes) {
        limit_confidence(suspect, CONFIDENCE_LOW);
    } else if ((level > LEVEL_L2 && footprint->least_bytes < (double)machine->l2_bytes / 2) ||
               is_borderline(footprint, machine, share)) {
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    }
    return level;
}

static bool writes_shared_line(const struct inquiry *inquiry, const struct suspect *suspect)
{
    const struct code *code = &inquiry->code;
    const struct block *block = code_block(code, suspect->leader);
    const struct memory_operand *memory = &code_at(code, suspect->leader)->memory;
    for (uint32_t i = block->first; i <= block_last(block) && suspect->addresses.shared; i++) {
        const struct memory_operand *other = &code_at(code, i)->memory;
        if (other->stores && other->base == memory->base && other->index == memory->index &&
            other->displacement == memory->displacement)
            return true;
    }
    return false;
}

// A load that hits is slow only as a link in a chain, each waiting for the one before.
static void judge_hit(const struct inquiry *inquiry, struct suspect *suspect,
                      struct prominence prominence)
{
    bool loads = code_at(&inquiry->code, suspect->leader)->memory.loads;
    if (writes_shared_line(inquiry, suspect) && suspect->loop_share >= 0.5) {
        suspect->remark = REMARK_SHARED_LINE;
        suspect->level = LEVEL_UNKNOWN;
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
        return;
    }
    // Turns that do not wait for each other overlap, unless the clock shows otherwise.
    bool may_wait = suspect->cycle.pattern == PATTERN_UNKNOWN ||
                    (suspect->cycle.pattern == PATTERN_INDEXED && wait_of(suspect) >= 1);
    bool chained = suspect->cycle.pattern == PATTERN_CHASE ||
                   (may_wait && stands_out(suspect, prominence) &&
                    address_is_loaded(&inquiry->code, suspect->leader));
    suspect->verdict = VERDICT_LOAD_CHAIN;
    suspect->dismissed = !loads || !chained;
    if (suspect->cycle.pattern != PATTERN_CHASE)
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    if (wait_of(suspect) >= LONGER_THAN_ANY_HIT && !suspect->addresses.measured_levels) {
        suspect->verdict = loads ? VERDICT_LOAD : VERDICT_UNSURE;
        suspect->level = LEVEL_UNKNOWN;
        suspect->remark = REMARK_EVICTED;
        suspect->dismissed = !stands_out(suspect, prominence);
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    }
}

// With no addresses to go by, the wait may still be longer than a cache could make it.
static void judge_without_level(const struct inquiry *inquiry, struct suspect *suspect,
                                struct prominence prominence)
{
    double wait = wait_of(suspect);
    suspect->dismissed = !stands_out(suspect, prominence) || prominence.samples < 4;
    limit_confidence(suspect, suspect->exact || suspect->loop_share >= 0.5 ? CONFIDENCE_MEDIUM
                                                                           : CONFIDENCE_LOW);
    if (wait >= LONGER_THAN_ANY_HIT) {
        suspect->remark = REMARK_BY_TIME;
        if (wait >= LONGER_THAN_ANY_CACHE && inquiry->input->machine->l1_bytes)
            suspect->level = LEVEL_DRAM;
    } else {
        bool loads = code_at(&inquiry->code, suspect->leader)->memory.loads;
        suspect->verdict = loads ? VERDICT_LOAD : VERDICT_UNSURE;
    }
}

static void judge_counted_miss(const struct inquiry *inquiry, struct suspect *suspect)
{
    const struct event *event = inquiry->input->event;
    if (!suspect->addresses.measured_levels && event->kind != EVENT_DTLB_MISS) {
        // The event proves a miss, whatever the footprint suggests.
        if (level_of_event(event) ||
            suspect->level <= (event->kind == EVENT_L2_MISS ? LEVEL_L2 : LEVEL_L1))
            suspect->level = level_of_event(event);
    }
    suspect->remark = REMARK_NONE;
    if (!suspect->exact)
        suspect->confidence -= suspect->confidence != CONFIDENCE_LOW;
}

void judge_atomic(const struct inquiry *inquiry, struct suspect *suspect)
{
    struct suspect as_access = *suspect;
    enum memory_level level = suspect->addresses.measured_levels
                                  ? suspect->addresses.measured_level
                                  : level_of_addresses(inquiry, &as_access);
    suspect->verdict = VERDICT_ATOMIC;
    if (suspect->addresses.shared)
        suspect->remark = REMARK_SHARED_LINE;
    else if (level > LEVEL_L1)
        suspect->level = level;
}

static void revise_pattern(const struct inquiry *inquiry, struct suspect *suspect,
                           struct prominence prominence)
{
    if (starts_scattered_runs(inquiry, suspect, prominence)) {
        suspect->cycle.pattern = PATTERN_UNKNOWN;
        suspect->cycle.stride = 0;
    }
    // Outside a loop there is no step to follow, but scattered addresses have no constant one.
    if (suspect->cycle.pattern == PATTERN_UNKNOWN && is_scattered(&suspect->addresses.footprint) &&
        address_is_indexed(&inquiry->code, suspect->leader))
        suspect->cycle.pattern = PATTERN_INDEXED;
}

// The footprint is not all that decides whether a line is in the cache.
static void revise_level(const struct inquiry *inquiry, struct suspect *suspect)
{
    if (suspect->exact && !suspect->addresses.measured_addresses)
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    if (suspect->cycle.line_is_warm || suspect->cycle.pattern == PATTERN_FIXED ||
        !address_registers(code_at(&inquiry->code, suspect->leader))) {
        suspect->level = LEVEL_L1;
        suspect->remark = suspect->cycle.line_is_warm ? REMARK_WARM_LINE : REMARK_NONE;
    } else if (suspect->level == LEVEL_L2 && wait_of(suspect) >= LONGER_THAN_ANY_CACHE) {
        suspect->level = LEVEL_DRAM;
        suspect->remark = REMARK_EVICTED;
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    }
}

void judge_access(const struct inquiry *inquiry, struct suspect *suspect,
                  struct prominence prominence)
{
    const struct instruction *instruction = code_at(&inquiry->code, suspect->leader);
    const struct event *event = inquiry->input->event;
    bool measured = suspect->addresses.measured_levels > 0;
    suspect->verdict = instruction->memory.loads ? VERDICT_LOAD_MISS : VERDICT_STORE_MISS;
    suspect->level =
        measured ? suspect->addresses.measured_level : level_of_addresses(inquiry, suspect);
    if (event_is_miss(event)) {
        judge_counted_miss(inquiry, suspect);
        return;
    }
    revise_pattern(inquiry, suspect, prominence);
    if (!measured)
        revise_level(inquiry, suspect);
    if (suspect->level == LEVEL_L1) {
        judge_hit(inquiry, suspect, prominence);
    } else if (suspect->level == LEVEL_UNKNOWN) {
        judge_without_level(inquiry, suspect, prominence);
    } else if (measured || !event_is_time(event)) {
        return;
    } else if (is_streaming(suspect)) {
        suspect->dismissed = !stream_stalls(inquiry, suspect, prominence);
        limit_confidence(suspect, CONFIDENCE_MEDIUM);
    } else if (suspect->level != LEVEL_DRAM || suspect->cycle.pattern == PATTERN_STRIDED) {
        // The processor can hide a near miss behind other work.
        suspect->dismissed = !stands_out(suspect, prominence);
    }
}
