"""A scan of a VCF line that is several times faster than decoding its genotypes."""

cdef enum:
    FIXED_FIELDS = 9


def may_have_haploid_calls(bytes line):
    """Return False if every sample's cell has `/` or `|` as its second character."""
    cdef const unsigned char* text = line
    cdef Py_ssize_t size = len(line), start = 0, index, tab_count = 0
    cdef unsigned char is_found = 0
    while start < size and tab_count < FIXED_FIELDS:
        tab_count += text[start] == c'\t'
        start += 1
    # The last cell is followed by at least the NUL that ends a bytes object.
    for index in range(max(start, 1), size):
        is_found |= (
            (text[index - 1] == c'\t') & (text[index + 1] != c'/') & (text[index + 1] != c'|')
        )
    return bool(is_found)
