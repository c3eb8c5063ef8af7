"""Identity by descent (IBD) between sibs: computed from genotypes, or read from a file."""
