/* libnativewindow.so and libion.so, which return STATUS, and, when preloaded, the kernel's DMA-BUF heap. */
#include <linux/dma-heap.h>

#include "no_libc.h"

static char memory[1 << 20];

static int shared_memory(unsigned long size) {
    int file = system_call(__NR_memfd_create, (long)"stand-in", 0, 0);
    system_call(__NR_ftruncate, file, size, 0);
    return file;
}

int AHardwareBuffer_allocate(const unsigned description[10], void **buffer) {
    int is_blob = description[1] == 1 && description[2] == 1 && description[3] == 0x21;
    *buffer = memory;
    return is_blob && description[0] <= sizeof memory ? STATUS : -22;
}

int AHardwareBuffer_lock(void *buffer, unsigned long usage, int fence, const void *area, void **address) {
    *address = buffer;
    return usage & ~0xFFUL || fence != -1 ? -22 : 0; /* only the CPU's uses can be locked for */
}

int ion_open(void) { return 99; }

int ion_alloc_fd(int client, long size, long alignment, unsigned heaps, unsigned flags, int *file) {
    *file = shared_memory(size);
    return client == 99 && heaps & 1 << 25 ? STATUS : -19;
}

int ioctl(int file, unsigned request, struct dma_heap_allocation_data *data) {
    if (request != DMA_HEAP_IOCTL_ALLOC)
        return system_call(__NR_ioctl, file, request, (long)data) < 0 ? -1 : 0;
    data->fd = shared_memory(data->len);
    return 0;
}
