/* Four doubles as one value. Wider vectors are slow on the many processors that lack them. */
#ifndef HESS_FAMILY_LANES_H
#define HESS_FAMILY_LANES_H

#include "common/simd.h"

enum { LANES = 4 };

typedef DoubleVector Lanes;

/* Macros, because how a vector is passed to a function depends on the instruction set. */
#define LANE_SUM(x) (((x)[0] + (x)[2]) + ((x)[1] + (x)[3]))
#define LANE_PRODUCT(x) (((x)[0] * (x)[2]) * ((x)[1] * (x)[3]))
#define ONES ((Lanes){1, 1, 1, 1})

#endif
