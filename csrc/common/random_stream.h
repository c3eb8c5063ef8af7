/* Random streams that are addressed, not stored.
 *
 * A stream is SplitMix64 (Steele, Lea and Flood 2014) started from a hash of its address, such as
 * (seed, chain, sweep, response). Results therefore do not depend on thread scheduling, and a
 * checkpoint holds no generator state. NumPy's C library supplies the distributions.
 */
#ifndef HESS_RANDOM_STREAM_H
#define HESS_RANDOM_STREAM_H

#include <stdint.h>

#include <numpy/random/bitgen.h>

typedef struct {
    bitgen_t bits;
    uint64_t counter;
} RandomStream;

static inline uint64_t mix_bits(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

/* The address of child `index` of address `key`. */
static inline uint64_t derive_stream_key(uint64_t key, uint64_t index)
{
    return mix_bits(mix_bits(key + 0x632be59bd9b4e019) + (index + 1) * 0x9e3779b97f4a7c15);
}

static inline uint64_t generate_uint64(void *counter)
{
    return mix_bits(*(uint64_t *)counter += 0x9e3779b97f4a7c15);
}

static inline uint32_t generate_uint32(void *counter) { return generate_uint64(counter) >> 32; }

static inline double generate_double(void *counter)
{
    return ((int64_t)(generate_uint64(counter) >> 12) + 0.5) * 0x1p-52;
}

static inline void seed_stream(RandomStream *stream, uint64_t key)
{
    stream->counter = key;
    stream->bits = (bitgen_t){&stream->counter, generate_uint64, generate_uint32, generate_double,
                              generate_uint64};
}

/* Uniform on the open interval (0, 1). */
static inline double draw_uniform(RandomStream *stream)
{
    return generate_double(&stream->counter);
}

/* Uniform on 0, ..., n - 1. */
static inline int draw_integer(RandomStream *stream, int n)
{
    return (int)(draw_uniform(stream) * n);
}

#endif
