"""Parse a row of numbers straight into an array. General CSV readers are slow on wide tables."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.float cimport LDBL_EPSILON
from libc.math cimport NAN
from libc.stdint cimport uint64_t

cdef enum:
    MAX_DIGITS = 19  # fit in 64 bits
    MAX_POWER = 22  # 10^22 is the last power of ten that a double holds exactly

cdef double POWERS[MAX_POWER + 1]
POWERS[:] = [float(10**power) for power in range(MAX_POWER + 1)]


cdef inline bint is_digit(char c) noexcept nogil:
    return <unsigned char>(c - c'0') < 10


cdef inline const char* parse_decimal(
    const char* cursor, char decimal_mark, double* out
) noexcept nogil:
    """Read `[-]digits[.digits][e[-]digits]`, correctly rounded. Return its end, or else NULL."""
    cdef bint negative = cursor[0] == c'-'
    cdef uint64_t digits = 0
    cdef Py_ssize_t count, power = 0, exponent = 0
    cdef const char* start
    cdef bint negative_exponent
    cdef long double extended
    cdef double value
    cursor += negative
    start = cursor
    while is_digit(cursor[0]):
        digits = 10 * digits + (cursor[0] - c'0')
        cursor += 1
    count = cursor - start
    if cursor[0] == decimal_mark:
        cursor += 1
        start = cursor
        while is_digit(cursor[0]):
            digits = 10 * digits + (cursor[0] - c'0')
            cursor += 1
        power = start - cursor
        count -= power
    if count == 0 or count > MAX_DIGITS:
        return NULL
    if cursor[0] == c'e' or cursor[0] == c'E':
        negative_exponent = cursor[1] == c'-'
        cursor += 1 + (negative_exponent or cursor[1] == c'+')
        if not is_digit(cursor[0]):
            return NULL
        while is_digit(cursor[0]) and exponent < 1000:
            exponent = 10 * exponent + (cursor[0] - c'0')
            cursor += 1
        power += -exponent if negative_exponent else exponent
    if power < -MAX_POWER or power > MAX_POWER:
        return NULL
    if digits >> 53 == 0:  # both operands are exact, so the one rounding is right (Clinger 1990)
        value = <double><long long>digits
        value = value / POWERS[-power] if power < 0 else value * POWERS[power]
    else:  # rounding twice is right unless the result lies next to a tie
        extended = digits
        extended = extended / POWERS[-power] if power < 0 else extended * POWERS[power]
        value = <double>(extended * (1 + 2 * LDBL_EPSILON))
        if value != <double>(extended * (1 - 2 * LDBL_EPSILON)):
            return NULL
    out[0] = value * (1 - 2 * negative)
    return cursor


cdef inline const char* find_cell_end(
    const char* cursor, const char* end, char separator
) noexcept nogil:
    cdef bint quoted = False
    while cursor < end:
        if cursor[0] == c'"':
            quoted = not quoted
        elif not quoted and (cursor[0] == separator or (separator == c' ' and cursor[0] == c'\t')):
            break
        cursor += 1
    return cursor


cdef inline char get_decimal_mark(reader, char separator):
    """Return the decimal mark, or byte 1 (no match) if it equals `separator`."""
    cdef char mark = ord(reader.decimal_mark)
    return 1 if mark == separator else mark


def parse_row(str line, reader, Py_ssize_t n_labels, double[::1] out, parse_fallback):
    cdef Py_ssize_t size, count = 0, capacity = out.shape[0]
    cdef const char* cursor = PyUnicode_AsUTF8AndSize(line, &size)
    cdef const char* end = cursor + size
    cdef const char* stop
    cdef char separator = ord(reader.separator), mark = get_decimal_mark(reader, separator)
    labels = []
    while cursor <= end:
        if separator == c' ':
            while cursor[0] == c' ' or cursor[0] == c'\t':
                cursor += 1
            if cursor == end:
                break
        if n_labels:
            stop = find_cell_end(cursor, end, separator)
            labels.append(cursor[: stop - cursor].decode())
            n_labels -= 1
        elif count == capacity:
            stop = find_cell_end(cursor, end, separator)
            if cursor[: stop - cursor].strip(b' "'):
                return labels, capacity + 1
        else:
            # Fast path for single-digit cells, such as hard-called genotypes.
            while is_digit(cursor[0]) and cursor[1] == separator and count + 1 < capacity:
                out[count] = cursor[0] - c'0'
                count += 1
                cursor += 2
            if separator == c' ' and (cursor == end or cursor[0] == c' ' or cursor[0] == c'\t'):
                continue
            while cursor[0] == c' ':  # as in `0.5, 1.5`
                cursor += 1
            stop = parse_decimal(cursor, mark, &out[count])
            if stop == NULL or (stop[0] != separator and stop != end):
                stop = find_cell_end(cursor, end, separator)
                if stop == cursor or (
                    stop - cursor == 2 and cursor[0] == c'N' and cursor[1] == c'A'
                ):
                    out[count] = NAN
                elif separator != c' ' or parse_decimal(cursor, mark, &out[count]) != stop:
                    out[count] = parse_fallback(cursor[: stop - cursor].decode(), count)
                    mark = get_decimal_mark(reader, separator)  # the fallback may have set it
            count += 1
        cursor = stop + 1
    return labels, count
