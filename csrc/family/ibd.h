/* Multipoint identity by descent in one sibship on one chromosome (Lander and Green 1987). */
#ifndef HESS_FAMILY_IBD_H
#define HESS_FAMILY_IBD_H

enum { FAMILY_MAX_SIBS = 10, FAMILY_ASSIGNMENTS = 16, FAMILY_MISSING = 3 };
enum { FAMILY_OK, FAMILY_IMPOSSIBLE, FAMILY_NO_MEMORY };

/* genotypes: (markers, sibs), 0, 1, 2 or FAMILY_MISSING.
 * parents: (markers, 16), the weight of each assignment of the parents' four alleles; bits 0 and 1
 *     of its index are the father's alleles, bits 2 and 3 the mother's.
 * recombination: per marker, the recombination fraction from the marker before it.
 * penetrance: (4, 3), P(observed genotype | true genotype).
 * Writes sharing (markers, sibs, sibs), the expected IBD counts, and dosages (markers, sibs).
 */
int family_run_lander_green(int markers, int sibs, const signed char *genotypes,
                            const double *parents, const double *recombination,
                            const double *penetrance, double *sharing, double *dosages);

#endif
