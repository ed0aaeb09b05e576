/* libQnnHtp.so with version 1 of the interface: no list of pointers, and its functions in another order. */
static void other_function(void) { __builtin_trap(); }

static const struct {
    unsigned backend_id;
    const char *name;
    unsigned versions[6];
    void *functions[5];
} provider = {6, "HTP_QTI_AISW", {1, 12, 0, 3, 0, 0}, {[4] = other_function}};

unsigned long QnnInterface_getProviders(const void **list, unsigned *count) {
    *list = &provider;
    *count = 1;
    return 0;
}
