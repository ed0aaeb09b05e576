/* libQnnHtp.so of release 2.MINOR. */
#define TEXT(number) #number
#define BUILD(minor) "v2." TEXT(minor) ".0"

static unsigned long get_build_id(const char **id) {
    *id = BUILD(MINOR);
    return 0;
}

static const struct {
    unsigned backend_id;
    const char *name;
    unsigned versions[6];
    void *functions[5];
} provider = {6, "HTP_QTI_AISW", {2, 21, 0, 5, MINOR, 0}, {[4] = get_build_id}};
static const void *providers[] = {&provider};

unsigned long QnnInterface_getProviders(const void ***list, unsigned *count) {
    *list = providers;
    *count = 1;
    return 0;
}
