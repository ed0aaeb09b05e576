/* A driver that misbehaves: FAULT is run by the function WHERE, or while loading if there is none. */
#include "no_libc.h"

void function_of_another_library(void);

#define CRASH *(volatile int *)8 = 0
#define HANG for (;;) system_call(__NR_pause, 0, 0, 0)
#define EXIT system_call(__NR_exit_group, 0, 0, 0)
#define UNLINKED function_of_another_library()

#ifdef WHERE
void WHERE(void) { FAULT; }
#else
__attribute__((constructor)) static void on_load(void) { FAULT; }
#endif
