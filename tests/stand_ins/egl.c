/* libEGL.so with OpenGL ES 3.MINOR; storage buffers came with 3.1. */
#include "no_libc.h"

static char memory[1 << 20];
static int is_current, error;

void *eglGetDisplay(void *native) { return memory; }
int eglInitialize(void *display, int *major, int *minor) { return 1; }
int eglChooseConfig(void *display, int *wanted, void **configs, int room, int *count) { return *count = 1; }
void *eglCreateContext(void *display, void *config, void *shared, int *attributes) { return memory; }
void *eglCreatePbufferSurface(void *display, void *config, int *attributes) { return memory; }
int eglMakeCurrent(void *display, void *draw, void *read, void *context) { return is_current = 1; }

static void generate(int count, unsigned *buffers) { *buffers = 1; }
static void use_target(unsigned target) { error |= target == 0x90D2 && MINOR >= 1 ? 0 : 0x500; }
static int get_error(void) { return error; }
static void *map(void) { return is_current ? memory : 0; }

void *eglGetProcAddress(const char *name) {
    if (same(name, "glGenBuffers")) return generate;
    if (same(name, "glBindBuffer") || same(name, "glBufferData")) return use_target;
    if (same(name, "glGetError")) return get_error;
    return same(name, "glMapBufferRange") ? map : 0;
}
