#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

enum { MOST_CPUS = 1024, WORD_BITS = 64 };

void pin(const char *list) {
    uint64_t wanted[MOST_CPUS / WORD_BITS] = {0}, given[COUNT(wanted)] = {0};
    for (const char *next = list; *next;) {
        char *end;
        int64_t cpu = strtoll(next, &end, 10);
        if (end == next || cpu < 0 || cpu >= MOST_CPUS) fail("expected CPUs like 4,5,6, got '%s'", list);
        wanted[cpu / WORD_BITS] |= UINT64_C(1) << cpu % WORD_BITS;
        next = *end ? end + 1 : end;
    }
    if (sched_setaffinity(0, sizeof wanted, (cpu_set_t *)wanted) || sched_getaffinity(0, sizeof given, (cpu_set_t *)given))
        fail("cannot pin to the CPUs %s, which may be switched off: %s", list, strerror(errno));

    /* The kernel silently leaves out those that are off, or outside the shell's cpuset. */
    int64_t cpus[MOST_CPUS];
    size_t count = 0;
    for (int64_t cpu = 0; cpu < MOST_CPUS; cpu++)
        if (given[cpu / WORD_BITS] >> cpu % WORD_BITS & 1) cpus[count++] = cpu;
    record_begin("pinned");
    record_ints("cpus", cpus, count);
    record_end();
}
