/* A state gives each sib two bits: which of the father's alleles it received, and which of the
 * mother's. Relabelling a parent's two alleles changes nothing, so the first sib's bits are held at
 * 0, which leaves 4^(sibs - 1) states. States form a matrix whose columns enumerate the first few
 * sibs and whose rows enumerate the rest; an emission is then a sum of 16 outer products.
 */
#include "family/ibd.h"

#include <stdlib.h>

#include "family/lanes.h"

enum { COLUMN_SIBS = 3, MAX_COLUMNS = 1 << 2 * COLUMN_SIBS, PATERNAL_BITS = 0x55555555 };

typedef struct {
    int sibs, column_sibs, columns, rows, states;
    double *column_terms, *row_terms; /* (assignments, columns) and (assignments, rows) */
    double *scratch;                    /* states */
} Trellis;

HESS_INLINE int get_true_genotype(int assignment, int bits)
{
    return (assignment >> (bits & 1) & 1) + (assignment >> (2 + (bits >> 1)) & 1);
}

/* Kronecker product over `count` sibs of value[sib][true genotype], times `weight`. */
HESS_INLINE void expand_kronecker(double *terms, double weight, const double *const *value,
                                  int count, int assignment)
{
    terms[0] = weight;
    for (int sib = 0, length = 1; sib < count; sib++, length *= 4)
        for (int bits = 3; bits >= 0; bits--) {
            double factor = value[sib][get_true_genotype(assignment, bits)];
            for (int i = 0; i < length; i++)
                terms[bits * length + i] = terms[i] * factor;
        }
}

HESS_INLINE void multiply_rows(const Trellis *t, const int columns, const double *in, double *out)
{
    for (int row = 0; row < t->rows; row++) {
        double sum[MAX_COLUMNS];
        for (int i = 0; i < columns; i++)
            sum[i] = 0;
        for (int a = 0; a < FAMILY_ASSIGNMENTS; a++) {
            double term = t->row_terms[a * t->rows + row];
#pragma omp simd
            for (int i = 0; i < columns; i++)
                sum[i] += term * t->column_terms[a * columns + i];
        }
#pragma omp simd
        for (int i = 0; i < columns; i++)
            out[row * columns + i] = in[row * columns + i] * sum[i];
    }
}

/* out = in * emission, which may be done in place. Returns the sum of out. */
HESS_KERNEL static double apply_emission(const Trellis *t, const double *parents,
                                         const double *const *value, const double *in, double *out)
{
    for (int a = 0; a < FAMILY_ASSIGNMENTS; a++) {
        expand_kronecker(t->column_terms + a * t->columns,
                         parents[a] * value[0][get_true_genotype(a, 0)], value + 1, t->column_sibs,
                         a);
        expand_kronecker(t->row_terms + a * t->rows, 1, value + 1 + t->column_sibs,
                         t->sibs - 1 - t->column_sibs, a);
    }
    if (t->columns == MAX_COLUMNS) /* a constant length keeps the sums in registers */
        multiply_rows(t, MAX_COLUMNS, in, out);
    else
        multiply_rows(t, t->columns, in, out);
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int v = 0; v < t->states; v++)
        total += out[v];
    return total;
}

#define OTHER_PATERNAL(x) ((Lanes){(x)[1], (x)[0], (x)[3], (x)[2]})
#define OTHER_MATERNAL(x) ((Lanes){(x)[2], (x)[3], (x)[0], (x)[1]})

/* Flip each bit with probability theta, in place, and multiply by `scale`. The lanes of a vector
 * are the second sib's four states. */
HESS_KERNEL static void apply_recombination(const Trellis *t, double theta, double scale, double *f)
{
    if (t->sibs == 1) {
        *f *= scale;
        return;
    }
    const double one_minus_theta = 1 - theta;
    const int count = t->states / LANES, last = count - 1, paternal = PATERNAL_BITS & last;
    Lanes *result = (Lanes *)f, *from = (Lanes *)t->scratch;
    /* The first sib's crossovers relabel a parent's alleles, which flips that bit in all others. */
    for (int i = 0; i < count; i++) {
        const Lanes *paternal_flip = result + (i ^ paternal),
                    *maternal_flip = result + (last - (i ^ paternal));
        const Lanes kept = one_minus_theta * result[i] + theta * OTHER_PATERNAL(*paternal_flip);
        const Lanes flipped =
            one_minus_theta * *maternal_flip + theta * OTHER_PATERNAL(result[last - i]);
        Lanes x = scale * one_minus_theta * kept + scale * theta * OTHER_MATERNAL(flipped);
        x = one_minus_theta * x + theta * OTHER_PATERNAL(x);
        from[i] = one_minus_theta * x + theta * OTHER_MATERNAL(x);
    }
    result[0] = from[0]; /* all that is left to do with two sibs */
    for (int stride = 1; stride < count; stride *= 4, from = result)
        for (int start = 0; start < count; start += 4 * stride)
            for (int i = start; i < start + stride; i++) {
                const Lanes *x = from + i;
                const Lanes a = one_minus_theta * x[0] + theta * x[stride];
                const Lanes b = theta * x[0] + one_minus_theta * x[stride];
                const Lanes c = one_minus_theta * x[2 * stride] + theta * x[3 * stride];
                const Lanes d = theta * x[2 * stride] + one_minus_theta * x[3 * stride];
                result[i] = one_minus_theta * a + theta * c;
                result[i + stride] = one_minus_theta * b + theta * d;
                result[i + 2 * stride] = theta * a + one_minus_theta * c;
                result[i + 3 * stride] = theta * b + one_minus_theta * d;
            }
}

/* Every second bit of `state`, packed. */
HESS_INLINE int extract_parent_bits(int state)
{
    state &= PATERNAL_BITS;
    state = (state | state >> 1) & 0x33333333;
    state = (state | state >> 2) & 0x0f0f0f0f;
    return (state | state >> 4) & 0xff; /* rows and columns have at most 8 sibs */
}

/* Expected IBD counts under the posterior, which is proportional to forward * backward. */
HESS_KERNEL static void compute_expected_sharing(const Trellis *t, const double *forward,
                                                 const double *backward, double *sharing)
{
    /* A pair's count adds a term for each parent, so both parents' patterns share one table. */
    enum { MAX_PATTERNS = 1 << (FAMILY_MAX_SIBS - 1) };
    const int sibs = t->sibs, patterns = 1 << (sibs - 1), groups = patterns >> t->column_sibs;
    double weight[MAX_PATTERNS];
    memset(weight, 0, patterns * sizeof *weight);
    for (int parent = 0; parent < 2; parent++) {
        memset(t->scratch, 0, groups * t->columns * sizeof *t->scratch);
        for (int row = 0; row < t->rows; row++) {
            double *sum = t->scratch + extract_parent_bits(row >> parent) * t->columns;
#pragma omp simd
            for (int i = 0; i < t->columns; i++)
                sum[i] += forward[row * t->columns + i] * backward[row * t->columns + i];
        }
        for (int i = 0; i < t->columns; i++)
            for (int group = 0, low = extract_parent_bits(i >> parent); group < groups; group++)
                weight[group << t->column_sibs | low] += t->scratch[group * t->columns + i];
    }
    /* After a Walsh-Hadamard transform, weight[bits] is the sum of (-1)^(parity of those bits). */
    for (int bit = 1; bit < patterns; bit *= 2)
        for (int i = 0; i < patterns; i++)
            if (!(i & bit)) {
                double without = weight[i], with = weight[i | bit];
                weight[i] = without + with;
                weight[i | bit] = without - with;
            }
    for (int j = 0; j < sibs; j++)
        for (int k = 0; k < sibs; k++)
            sharing[j * sibs + k] = 1 + weight[((1 << j) ^ (1 << k)) >> 1] / weight[0];
}

static void look_up_penetrance(const signed char *genotypes, int sibs, const double *penetrance,
                               const double **value)
{
    for (int sib = 0; sib < sibs; sib++)
        value[sib] = penetrance + 3 * genotypes[sib];
}

/* `predicted` is the forward message before the marker's emission. */
static void impute_dosages(const Trellis *t, const signed char *genotypes, const double *parents,
                           const double **value, const double *predicted, const double *backward,
                           double *product, double *dosages)
{
    static const double count[3] = {0, 1, 2};
    double total = 0;
    for (int sib = 0; sib < t->sibs; sib++) {
        dosages[sib] = genotypes[sib];
        if (genotypes[sib] != FAMILY_MISSING)
            continue;
        if (total == 0) {
            for (int v = 0; v < t->states; v++)
                product[v] = predicted[v] * backward[v];
            total = apply_emission(t, parents, value, product, t->scratch);
        }
        const double *unobserved = value[sib];
        value[sib] = count;
        dosages[sib] = apply_emission(t, parents, value, product, t->scratch) / total;
        value[sib] = unobserved;
    }
}

int family_run_lander_green(int markers, int sibs, const signed char *genotypes,
                            const double *parents, const double *recombination,
                            const double *penetrance, double *sharing, double *dosages)
{
    Trellis t = {.sibs = sibs, .column_sibs = sibs - 1 < COLUMN_SIBS ? sibs - 1 : COLUMN_SIBS};
    t.states = 1 << 2 * (sibs - 1);
    t.columns = 1 << 2 * t.column_sibs;
    t.rows = t.states / t.columns;
    const size_t states = t.states, terms = FAMILY_ASSIGNMENTS * (size_t)(t.columns + t.rows);
    const size_t cache_lines = ((markers + 3) * states + terms + 7) / 8;
    double *predicted = aligned_alloc(64, cache_lines * 64);
    if (!predicted)
        return FAMILY_NO_MEMORY;
    double *backward = predicted + markers * states, *product = backward + states;
    t.scratch = product + states;
    t.column_terms = t.scratch + states;
    t.row_terms = t.column_terms + FAMILY_ASSIGNMENTS * t.columns;
    const double *value[FAMILY_MAX_SIBS];

    for (size_t v = 0; v < states; v++)
        predicted[v] = backward[v] = 1;
    for (size_t m = 0; m < (size_t)markers; m++) {
        const double *weights = parents + m * FAMILY_ASSIGNMENTS;
        double *next = m + 1 < (size_t)markers ? predicted + (m + 1) * states : product;
        look_up_penetrance(genotypes + m * sibs, sibs, penetrance, value);
        double total = apply_emission(&t, weights, value, predicted + m * states, next);
        if (!(total > 0)) {
            free(predicted);
            return FAMILY_IMPOSSIBLE;
        }
        if (next != product)
            apply_recombination(&t, recombination[m + 1], 1 / total, next);
    }
    for (size_t m = markers; m-- > 0;) {
        const double *weights = parents + m * FAMILY_ASSIGNMENTS;
        look_up_penetrance(genotypes + m * sibs, sibs, penetrance, value);
        impute_dosages(&t, genotypes + m * sibs, weights, value, predicted + m * states, backward,
                       product, dosages + m * sibs);
        double total = apply_emission(&t, weights, value, backward, backward);
        compute_expected_sharing(&t, predicted + m * states, backward, sharing + m * sibs * sibs);
        apply_recombination(&t, recombination[m], 1 / total, backward);
    }
    free(predicted);
    return FAMILY_OK;
}
