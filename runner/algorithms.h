/* What algorithms.zig offers. */
#ifndef EDGEKIT_ALGORITHMS_H
#define EDGEKIT_ALGORITHMS_H

#include <stddef.h>

enum { SHA256_BYTES = 32 };

/* For one hash at a time. */
struct hasher {
    void (*begin)(void);
    void (*add)(const void *data, size_t size);
    void (*end)(unsigned char digest[SHA256_BYTES]);
};
extern const struct hasher sha256_plain, sha256_with_instructions;

/* Unpacks a raw deflate stream. Gives the size of the result, or 0 if the stream is damaged. */
size_t inflate_block(const void *from, size_t from_size, void *to, size_t room);

#endif
