/* With MAGIC, libneuron_sys_util.mtk.so; otherwise a Neuron adapter of version MAJOR.2.26. */
#ifdef MAGIC
int NeuronService_getNeuroPilotMagicNumber(int *number) { return *number = MAGIC, 0; }
#else
static const char *names[] = {"mtk-gpu", "mtk-mdla"};

int Neuron_getVersion(unsigned char version[3]) {
    return version[0] = MAJOR, version[1] = 2, version[2] = 26, 0;
}
int Neuron_getDeviceCount(unsigned *count) { return *count = 2, 0; }
int Neuron_getDevice(unsigned index, const char ***device) { return *device = names + index, index >= 2; }
int NeuronDevice_getName(const char **device, const char **name) { return *name = *device, 0; }
#endif
