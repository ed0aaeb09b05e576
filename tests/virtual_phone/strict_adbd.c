/* Preloaded into adbd. As under SELinux it follows no symlink in /data/local/tmp, and as before Android 9 it
 * gives commands no TMPDIR. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char DATA[] = "/data/local/tmp/";

static bool leads_through_a_link(const char *path) {
    char part[PATH_MAX], target;
    size_t length = strlen(path);
    if (strncmp(path, DATA, strlen(DATA)) || length >= sizeof part) return false;
    for (size_t end = strlen(DATA); end <= length; end++) {
        if (path[end] && path[end] != '/') continue;
        memcpy(part, path, end);
        part[end] = 0;
        if (readlink(part, &target, 1) > 0) return true;
    }
    return false;
}

int open(const char *path, int flags, unsigned mode) {
    if (!leads_through_a_link(path)) return (int)syscall(SYS_open, path, flags, mode);
    errno = EACCES;
    return -1;
}

int open64(const char *path, int flags, unsigned mode) { return open(path, flags, mode); }
int __open_2(const char *path, int flags) { return open(path, flags, 0); }
int __open64_2(const char *path, int flags) { return open(path, flags, 0); }

int execle(const char *path, const char *name, ...) {
    char *words[8] = {(char *)name};
    va_list rest;
    va_start(rest, name);
    for (int i = 1; i < 7 && (words[i] = va_arg(rest, char *));) i++;
    char **environment = va_arg(rest, char **), **kept = environment;
    va_end(rest);
    for (char **each = environment; *each; each++)
        if (strncmp(*each, "TMPDIR=", strlen("TMPDIR="))) *kept++ = *each;
    *kept = NULL;
    return execve(path, words, environment);
}
