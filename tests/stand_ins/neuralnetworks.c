/* libneuralnetworks.so with an accelerator and Android's reference device. */
static const struct device {
    const char *name, *version;
    int type;
    long level;
} devices[] = {{"example-npu", "1.3-b7", 4, 1000008}, {"nnapi-reference", "13", 2, 31}};

int ANeuralNetworks_getDeviceCount(unsigned *count) { return *count = 2, 0; }
int ANeuralNetworks_getDevice(unsigned index, const void **out) { return *out = devices + index, index >= 2; }
int ANeuralNetworksDevice_getName(struct device *device, const char **out) { return *out = device->name, 0; }
int ANeuralNetworksDevice_getType(struct device *device, int *out) { return *out = device->type, 0; }
int ANeuralNetworksDevice_getFeatureLevel(struct device *device, long *out) {
    return *out = device->level, 0;
}
int ANeuralNetworksDevice_getVersion(struct device *device, const char **out) {
    return *out = device->version, 0;
}
