/* An adapter for a runtime that adds 1 to its input, and that goes wrong in the way that the setting `fault`
 * names. No real runtime misbehaves on demand. The setting `at` says in which inference, counting from 1. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "edgekit_adapter.h"

static const struct runner *host;
static const char *fault;
static long at, inference;
static int is_later_process;
static float *input;
static struct tensor output;

static int has(const char *name) { return fault && !strcmp(fault, name); }

static void open_runtime(const struct job *job) {
    fault = host->setting(job, "fault");
    at = host->setting(job, "at") ? atol(host->setting(job, "at")) : 1;
    if (has("later_process")) is_later_process = open("../started", O_CREAT | O_EXCL, 0644) < 0;
}

static void load(const struct job *job) {
    if (has("refusal")) host->fail("this model is not supported");
    output = job->inputs[0];
    output.name = job->output_names[0];
    output.data = malloc(output.bytes);
    input = malloc(output.bytes);
}

static void describe(const struct job *job) {
    host->begin("node");
    host->text("name", "add");
    host->text("op", "ADD");
    host->text("provider", host->setting(job, "provider"));
    host->end();
}

static void set_input(size_t index, const struct tensor *given) {
    (void)index;
    memcpy(input, given->data, given->bytes);
}

static void invoke(void) {
    float *values = output.data;
    int is_due = ++inference == at;
    float shift = has("drift") ? 0.002f : has("jitter") ? 1e-7f : has("state") ? 1 : 0;
    for (size_t i = 0; i < output.bytes / sizeof(float); i++) values[i] = input[i] + 1 + shift * (inference - 1);
    if (is_later_process || (is_due && has("glitch"))) values[3] = -40;
    if (is_due && has("nan")) values[3] = __builtin_nanf("");
    if (is_due && has("error")) host->fail("the device was lost");
    if (is_due && has("crash")) raise(SIGSEGV);
    if (is_due && has("killed")) raise(SIGKILL);
    if (is_due && has("hang")) pause();
}

static size_t get_outputs(const struct tensor **tensors) {
    *tensors = &output;
    return 1;
}

static void close_runtime(const struct job *job) {
    (void)job;
    if (has("crash_on_close")) raise(SIGSEGV);
}

const struct adapter *edgekit_adapter(const struct runner *runner) {
    static const struct adapter table = {
        "faulty", open_runtime, load, describe, set_input, invoke, get_outputs, close_runtime,
    };
    host = runner;
    return &table;
}
