/* libOpenCL-pixel.so, which hands out its functions once enabled, over a GPU with FP16. */
#include "no_libc.h"

static int is_enabled;

static int platforms(unsigned room, void **list, unsigned *count) { return *list = 0, *count = 1, 0; }
static int devices(void *platform, long types, unsigned room, void **list, unsigned *count) {
    return platforms(room, list, count);
}

typedef struct { char bytes[32]; } text;
static const text name = {"Mali-G78"}, version = {"OpenCL 2.0 r32"}, extensions = {"cl_khr_icd cl_khr_fp16"};

static int describe(void *device, unsigned what, unsigned long room, void *value, unsigned long *size) {
    int is_text = what >= 0x102B;
    unsigned long needed = is_text ? sizeof(text) : sizeof(long);
    if (size) *size = needed;
    if (!value) return 0;
    if (room < needed) return -30;
    if (is_text) *(text *)value = what == 0x102F ? version : what == 0x1030 ? extensions : name;
    else *(long *)value = what == 0x1000 ? 4 : 1;
    return 0;
}

void enableOpenCL(void) { is_enabled = 1; }

void *loadOpenCLPointer(const char *name) {
    if (!is_enabled) return 0;
    if (same(name, "clGetPlatformIDs")) return platforms;
    if (same(name, "clGetDeviceIDs")) return devices;
    return same(name, "clGetDeviceInfo") ? describe : 0;
}
