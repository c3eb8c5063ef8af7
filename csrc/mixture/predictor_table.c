#include "mixture/predictor_table.h"

#include "mixture/sample_vectors.h"

static int32_t reserve_row(int32_t *size, int32_t capacity)
{
    if (__atomic_load_n(size, __ATOMIC_RELAXED) >= capacity)
        return 0;
    int32_t row = __atomic_add_fetch(size, 1, __ATOMIC_RELAXED);
    return row <= capacity ? row : 0;
}

int32_t claim_row(int32_t *slot, int32_t *size, int32_t capacity)
{
    int32_t existing = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (existing)
        return existing;
    int32_t row = reserve_row(size, capacity);
    return __atomic_compare_exchange_n(slot, &existing, row, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
               ? row
               : existing;
}

HESS_KERNEL static void project_predictor(const PredictorTable *table, const Projection *projection,
                                          int predictor, float *restrict out)
{
    int n = table->n, index = table->study_indices[predictor];
    const float *restrict genotypes = table->genotypes + (size_t)index * table->sample_count;
    float mean = table->means[index], multiplier = table->multipliers[index];
    for (int i = 0; i < table->sample_count; i++)
        out[i] = (genotypes[i] - mean) * multiplier * projection->mask[i];
    for (int i = table->sample_count; i < n; i++)
        out[i] = 0;
    /* The basis is orthonormal, so four rows at a time give the same result as all at once. */
    for (int row = 0; row < projection->rank; row += 4) {
        const float *restrict basis = projection->basis + (size_t)row * n;
        int count = projection->rank - row < 4 ? projection->rank - row : 4;
        float products[4];
        compute_row_products(basis, count, n, out, products);
        for (int index = 0; index < count; index++)
            add_scaled(out, basis + index * n, -products[index] * projection->shrinkage[row + index], n);
    }
}

const float *get_projected_predictor(PredictorTable *table, int projection, int predictor,
                                     float *scratch)
{
    int32_t *slot = table->slots + (size_t)projection * table->predictor_count + predictor;
    int32_t row = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (row)
        return table->rows + (size_t)(row - 1) * table->n;
    row = reserve_row(&table->size, table->capacity);
    float *out = row ? table->rows + (size_t)(row - 1) * table->n : scratch;
    project_predictor(table, table->projections + projection, predictor, out);
    if (row)
        __atomic_store_n(slot, row, __ATOMIC_RELEASE);
    return out;
}
