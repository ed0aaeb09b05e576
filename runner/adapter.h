/* One run of one model, and the table of functions that a runtime's adapter fills in. */
#ifndef EDGEKIT_ADAPTER_H
#define EDGEKIT_ADAPTER_H

#include "support.h"

enum { MAX_RANK = 16 };

struct tensor {
    const char *name;
    const char *type; /* as NumPy spells it, and "bfloat16" */
    size_t rank;
    int64_t shape[MAX_RANK];
    size_t bytes;
    void *data;
};

/* The host decides; a setting hands its decision to the adapter. */
struct setting {
    const char *key, *value;
};

struct job {
    const char *adapter, *library, *model;
    const char *signature; /* NULL for the model's first */
    bool profile;
    int64_t runs, warmup;
    int64_t samples; /* each input's file holds this many tensors, one after another */
    size_t input_count, setting_count;
    struct tensor *inputs;
    const char **input_files;
    struct setting *settings;
};

/* The functions are called in this order, in a process of their own; they call fail() when they cannot go on. */
struct adapter {
    const char *name;
    /* Loads the library and sets up whatever does not depend on the model. */
    void (*open)(const struct job *job);
    /* Loads and compiles the model, and allocates its inputs. */
    void (*load)(const struct job *job);
    /* Records what the runtime says about where each operator will run. */
    void (*describe)(const struct job *job);
    /* Copies in the job's input of that index. */
    void (*set_input)(size_t index, const struct tensor *input);
    /* One inference, until its outputs are in ordinary memory: an accelerator's call may return early. */
    void (*invoke)(void);
    /* The outputs of the last inference, and their number. */
    size_t (*outputs)(const struct tensor **tensors);
    /* Writes the profile if the job asks for one, and releases everything. */
    void (*close)(const struct job *job);
};

extern const struct adapter litert_adapter, onnxruntime_adapter;

struct job parse_job(char **arguments);
/* The setting's last value, or NULL. */
const char *job_setting(const struct job *job, const char *key);
/* The index of the input of that name. */
size_t job_input(const struct job *job, const char *name);
/* Sets the tensor's size in bytes from its type and shape. */
void measure_tensor(struct tensor *tensor);

int run_command(char **arguments);
int patch_command(char **arguments);
int generate_command(char **arguments);
int execute_command(char **arguments);

#endif
