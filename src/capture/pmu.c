#include "pmu.h"

#include "whystall/vector.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices"

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Names with a dot are the scale or unit of an event.
static struct names list_directory(const char *path, struct arena *arena)
{
    VECTOR(const char *) found = {0};
    DIR *directory = opendir(arena_format(arena, "%s%s", host.root, path));
    for (struct dirent *entry; directory && (entry = readdir(directory));)
        if (!strchr(entry->d_name, '.'))
            VECTOR_PUSH(&found, arena_string(arena, entry->d_name));
    if (directory)
        closedir(directory);
    VECTOR_SORT(&found, compare_names);
    struct names names = {VECTOR_COPY_TO_ARENA(&found, arena), found.count};
    VECTOR_DEINIT(&found);
    return names;
}

struct names pmu_list_events(const struct pmu *pmu, struct arena *arena)
{
    return list_directory(arena_format(arena, DEVICES "/%s/events", pmu->name), arena);
}

bool pmu_find(const char *name, struct pmu *pmu)
{
    int64_t type = setting_number(host_read(DEVICES "/%s/type", name), -1);
    if (type < 0)
        return false;
    struct setting cpus = host_read(DEVICES "/%s/cpus", name);
    // Arm's driver takes any precision and gives none, so only what sysfs states is believed.
    int64_t precision = setting_number(host_read(DEVICES "/%s/caps/max_precise", name), 0);
    *pmu = (struct pmu){.type = (uint32_t)type,
                        .max_precision = (uint8_t)MIN(precision, 3),
                        .cpus = cpus.found ? cpus_parse(cpus.text) : host_cpus()};
    text_copy(pmu->name, sizeof pmu->name, name);
    return true;
}

struct core_pmus pmu_find_cores(void)
{
    struct core_pmus cores = {0};
    struct arena scratch = {0};
    struct names names = list_directory(DEVICES, &scratch);
    for (size_t i = 0; i < names.count && cores.count < MAX_CORE_TYPES; i++) {
        const char *name = names.items[i];
        bool of_cores = !strcmp(name, "cpu") || host_read(DEVICES "/%s/cpus", name).text[0];
        if (of_cores && pmu_find(name, &cores.items[cores.count]))
            cores.count++;
    }
    // The big cores lead, and give an event its name.
    if (cores.count > 1 && !strcmp(cores.items[1].name, "cpu_core")) {
        struct pmu small = cores.items[0];
        cores.items[0] = cores.items[1];
        cores.items[1] = small;
    }
    arena_deinit(&scratch);
    return cores;
}

static struct setting read_event(const struct pmu *pmu, const char *name)
{
    return strpbrk(name, "./") ? (struct setting){0}
                               : host_read(DEVICES "/%s/events/%s", pmu->name, name);
}

static struct setting read_format(const struct pmu *pmu, const char *name)
{
    return host_read(DEVICES "/%s/format/%s", pmu->name, name);
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
    return read_event(pmu, name).found;
}

bool pmu_has_term(const struct pmu *pmu, const char *name)
{
    return read_format(pmu, name).found;
}

// `format` is such as "config:0-7,32-35". False if the value does not fit.
static bool place_bits(const char *format, uint64_t value, struct encoding *encoding)
{
    const char *colon = strchr(format, ':');
    if (!colon || !text_starts_with(format, "config"))
        return false;
    size_t word = strtoul(format + strlen("config"), NULL, 10);
    if (word >= COUNT_OF(encoding->configs))
        return !value;
    // Bits are listed just as CPUs are.
    struct cpus bits = cpus_parse(colon + 1);
    for (uint64_t mask = bits.bits[0]; mask; mask &= mask - 1, value >>= 1) {
        uint64_t bit = mask & -mask;
        encoding->configs[word] = (encoding->configs[word] & ~bit) | (value & 1 ? bit : 0);
    }
    return !value;
}

static bool apply_term(const struct pmu *pmu, const char *name, const char *digits,
                       struct encoding *encoding, struct error *error)
{
    struct setting format = read_format(pmu, name);
    if (!format.found && text_starts_with(name, "config") && strlen(name) <= strlen("config1")) {
        format = (struct setting){.found = true};
        text_copy(format.text, sizeof "config1", name);
        text_copy(format.text + strlen(format.text), sizeof ":0-63", ":0-63");
    }
    if (!format.found) {
        error_set_usage(error, "", "%s has no event or term called %s", pmu->name, name);
        return error_set_remedy(error, "They are listed in " DEVICES "/%s/events and format.",
                                pmu->name);
    }
    char *end;
    errno = 0;
    uint64_t value = strtoull(digits, &end, 0);
    if (end != digits && !*end && !errno && place_bits(format.text, value, encoding))
        return true;
    error_set_usage(error, "", "The term %s of %s cannot be \"%s\"", name, pmu->name, digits);
    return error_set_remedy(error, "Give a number that fits in %s.", format.text);
}

static bool apply_terms(const struct pmu *pmu, const char *terms, bool takes_events,
                        struct encoding *encoding, struct error *error)
{
    char *copy = memory_copy_string(terms), *rest = copy;
    bool done = true;
    while (done && rest) {
        char *digits = strsep(&rest, ","), *name = strsep(&digits, "=");
        struct setting event =
            takes_events && !digits ? read_event(pmu, name) : (struct setting){0};
        if (event.found)
            done = apply_terms(pmu, event.text, false, encoding, error);
        else if (*name)
            done = apply_term(pmu, name, digits ? digits : "1", encoding, error);
    }
    free(copy);
    return done;
}

bool pmu_encode(const struct pmu *pmu, const char *terms, struct encoding *encoding,
                struct error *error)
{
    *encoding = (struct encoding){.type = pmu->type};
    return apply_terms(pmu, terms, true, encoding, error);
}
