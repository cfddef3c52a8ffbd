#include "findings.h"

#include "whystall/map.h"
#include "whystall/shared.h"

// From this share of a function's samples on, its kept samples are taken to be one path's.
#define DOMINANT_PATH_SHARE 0.9

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = count_compare(a->blamed, b->blamed);
    return order ? order
                 : COMPARE(a->site_count ? a->sites->culprit : NO_INDEX,
                           b->site_count ? b->sites->culprit : NO_INDEX);
}

void sort_findings(struct finding *findings, size_t count)
{
    memory_sort(findings, count, sizeof *findings, compare_findings);
}

static const struct function *function_of(const struct snapshot *snapshot, uint32_t frame)
{
    return &snapshot->functions[frame_location(snapshot, frame)->function];
}

struct entrance {
    const struct function *function; // Or NULL
    uint64_t weight;
};

// The user's function that most of a kernel function's samples are beneath.
static struct entrance find_entrance(const struct visit_query *query, const visit_list *visits)
{
    const struct snapshot *snapshot = query->breakdown->snapshot;
    struct entrance best = {0};
    struct map weights = {0};
    for (size_t i = 0; i < visits->count; i++) {
        uint32_t frame = visits->items[i].frame;
        uint64_t weight = visits->items[i].own ? query->rollup->self[frame].weight : 0;
        while (weight && function_of(snapshot, frame)->in_kernel &&
               frame_has_caller(&snapshot->frames[frame]))
            frame = snapshot->frames[frame].caller;
        const struct function *function = function_of(snapshot, frame);
        if (!weight || function->in_kernel)
            continue;
        uint64_t sum = map_insert(&weights, function->id.key, NULL)->number += weight;
        if (sum > best.weight)
            best = (struct entrance){function, sum};
    }
    map_deinit(&weights);
    return best;
}

static struct finding kernel_finding(struct annotation *annotation, const struct visit_query *query,
                                     const visit_list *visits, struct count stray)
{
    struct finding finding = {
        .verdict = VERDICT_KERNEL,
        .confidence = CONFIDENCE_HIGH,
        .blamed = stray,
        .why = "kernel",
        .cause = "This is the kernel's work, for a system call, a page fault or an interrupt.",
        .evidence = "The samples landed in the kernel's code.",
        .advice = "Make fewer and larger system calls, and reuse memory rather than map it anew.",
        .confirmation = "Call stacks (-g) show which call or fault leads here."};
    struct entrance entrance = find_entrance(query, visits);
    if (entrance.function) {
        struct arena *arena = shared_arena(annotation);
        double percent =
            100 * count_share((struct count){.weight = entrance.weight}, annotation->self[0]);
        finding.why = arena_format(arena, "kernel, from %s", entrance.function->name);
        finding.evidence = arena_format(
            arena, "The samples landed in the kernel's code, %.0f%% of them beneath %s.", percent,
            entrance.function->name);
        finding.confirmation = "The bottom-up call tree shows the whole way here.";
    }
    return finding;
}

static struct finding codeless_finding(const struct listing *listing, struct count stray)
{
    const char *missing =
        listing->code->missing ? listing->code->missing : "This function's code cannot be read.";
    return (struct finding){
        .verdict = VERDICT_UNSURE,
        .confidence = CONFIDENCE_LOW,
        .blamed = stray,
        .why = "unsure: no code",
        .cause = "With no instructions to look at, the cause is unknown.",
        .evidence =
            listing->count ? "These samples lie outside the function's known bounds." : missing};
}

// Kept samples have no stacks, so a path's addresses cannot be told from the other paths'.
static void admit_other_paths(struct finding *finding, struct arena *arena)
{
    if (!finding->footprint_bytes && !finding->region && finding->level == LEVEL_UNKNOWN)
        return;
    finding->confidence = MIN(finding->confidence, CONFIDENCE_MEDIUM);
    finding->evidence =
        arena_format(arena, "%s%sThe addresses are from all paths through this function.",
                     finding->evidence ? finding->evidence : "", finding->evidence ? " " : "");
}

void gather_findings(struct annotation *annotation, const struct visit_query *query,
                     const visit_list *visits, struct count stray)
{
    struct arena *arena = shared_arena(annotation);
    size_t count = annotation->diagnosis.finding_count;
    struct finding *findings = ARENA_NEW(arena, struct finding, count + 1);
    bool minor_path =
        query->path.key && query->function != NO_INDEX &&
        count_share(annotation->self[0], query->rollup->function_self[query->function]) <
            DOMINANT_PATH_SHARE;
    for (size_t i = 0; i < count; i++) {
        findings[i] = annotation->diagnosis.findings[i];
        // The name is the snapshot's, which the annotation outlives.
        findings[i].region = arena_string(arena, findings[i].region);
        if (minor_path)
            admit_other_paths(&findings[i], arena);
    }
    annotation->diagnosis.findings = arena_copy(arena, findings, count, sizeof *findings);
    if (stray.samples) {
        findings[count++] = annotation->function.in_kernel
                                ? kernel_finding(annotation, query, visits, stray)
                                : codeless_finding(annotation->facts.listing, stray);
        sort_findings(findings, count);
    }
    annotation->findings = findings;
    annotation->finding_count = count;
}
