/* libcdsprpc.so with a v75 compute DSP. STATUS is what its queries return. */
static char memory[1 << 20];

int remote_handle_control(unsigned request, unsigned *query, unsigned size) {
    static const unsigned attributes[] = {[1] = 1, [3] = 4, [4] = 4 << 20, [5] = 2, [6] = 0x8C75};
    if (request != 2 || size != 12 || query[0] != 3 || query[1] > 6) return 14;
    query[2] = attributes[query[1]];
    return STATUS;
}

void *rpcmem_alloc(int heap, unsigned flags, int size) {
    return !STATUS && heap == 25 && flags == 1 && size <= sizeof memory ? memory : 0;
}

int rpcmem_to_fd(void *buffer) { return buffer == memory ? 7 : -1; }
