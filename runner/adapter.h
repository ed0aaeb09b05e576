/* What the runner's commands and its built-in adapters share. */
#ifndef EDGEKIT_RUNNER_H
#define EDGEKIT_RUNNER_H

#include "edgekit_adapter.h"
#include "support.h"

extern const struct adapter litert_adapter, onert_adapter, onnxruntime_adapter;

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
int receive_command(const char *folder);

#endif
