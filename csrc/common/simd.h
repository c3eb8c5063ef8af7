/* Run-time choice of vector instructions, and exp and log in forms that compilers vectorise. */
#ifndef HESS_SIMD_H
#define HESS_SIMD_H

#include <stdint.h>
#include <string.h>

/* A kernel may pass a vector to a function only by pointer: Clang rejects the change of ABI. */
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(HESS_NO_SIMD)
#define HESS_KERNEL
#elif defined(__clang__) ? __clang_major__ >= 19 : __GNUC__ >= 12
#define HESS_KERNEL __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif __has_attribute(target_clones)
#define HESS_KERNEL __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define HESS_KERNEL
#endif

#define HESS_INLINE static inline __attribute__((always_inline))

/* GCC's and Clang's portable vectors, which may be loaded from any array of their elements. */
typedef float FloatVector __attribute__((vector_size(32), aligned(4), may_alias));
typedef double DoubleVector __attribute__((vector_size(32), aligned(8), may_alias));
typedef int32_t IntVector __attribute__((vector_size(32), aligned(4), may_alias));
#define LOAD_AS_DOUBLES(x) ((DoubleVector){(x)[0], (x)[1], (x)[2], (x)[3]})

/* exp(x) to about 2e-16 relative error; x is clamped to [-708, 709]. */
HESS_INLINE double hess_exp(double x)
{
    const double rounding_offset = 0x1.8p52;
    x = x < -708.0 ? -708.0 : x;
    x = x > 709.0 ? 709.0 : x;
    double shifted = x * 1.4426950408889634 + rounding_offset;
    double exponent = shifted - rounding_offset;
    double f = x - exponent * 0x1.62e42feep-1 - exponent * 0x1.a39ef35793c76p-33;
    double sum = 1.0 / 479001600;
    sum = sum * f + 1.0 / 39916800;
    sum = sum * f + 1.0 / 3628800;
    sum = sum * f + 1.0 / 362880;
    sum = sum * f + 1.0 / 40320;
    sum = sum * f + 1.0 / 5040;
    sum = sum * f + 1.0 / 720;
    sum = sum * f + 1.0 / 120;
    sum = sum * f + 1.0 / 24;
    sum = sum * f + 1.0 / 6;
    sum = sum * f + 0.5;
    sum = sum * f + 1.0;
    sum = sum * f + 1.0;
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return sum * power;
}

/* log(x) for a positive, normal x, to about 1e-15. */
HESS_INLINE double hess_log(double x)
{
    uint64_t bits, exponent_bits;
    double mantissa, exponent;
    memcpy(&bits, &x, sizeof bits);
    bits += 0x3ff0000000000000 - 0x3fe6a09e667f3bcd; /* mantissa in [sqrt(1/2), sqrt(2)) */
    exponent_bits = bits >> 52 | 0x4330000000000000;
    bits = (bits & 0x000fffffffffffff) + 0x3fe6a09e667f3bcd;
    memcpy(&mantissa, &bits, sizeof bits);
    memcpy(&exponent, &exponent_bits, sizeof bits);
    double s = (mantissa - 1.0) / (mantissa + 1.0), s2 = s * s;
    double sum = 1.0 / 17;
    sum = sum * s2 + 1.0 / 15;
    sum = sum * s2 + 1.0 / 13;
    sum = sum * s2 + 1.0 / 11;
    sum = sum * s2 + 1.0 / 9;
    sum = sum * s2 + 1.0 / 7;
    sum = sum * s2 + 1.0 / 5;
    sum = sum * s2 + 1.0 / 3;
    sum = sum * s2 + 1.0;
    return 2.0 * s * sum + (exponent - (0x1p52 + 1023)) * 0.6931471805599453;
}

#endif
