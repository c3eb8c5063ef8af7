"""Choose the reader for a file."""

from dataclasses import replace
from itertools import chain

from hess.core.arrays import BoolArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.bgen import read_bgen
from hess.readers.concatenate import concatenate_matrices
from hess.readers.crosses import qtl2, rqtl
from hess.readers.crosses.founders import reject_founder_probabilities
from hess.readers.crosses.genenetwork import read_definitions, read_genenetwork
from hess.readers.input_files import expand_glob
from hess.readers.limits import require_genotype_capacity
from hess.readers.matrix import Matrix
from hess.readers.plink import find_plink_fileset, read_bed, read_pgen
from hess.readers.text import genotype_tables
from hess.readers.text.annotated import detect_annotated_table, read_annotated
from hess.readers.text.delimited import read_cells, read_delimited, read_tokens
from hess.readers.text.dialect import TableDialect, open_table
from hess.readers.text.dimensioned import has_dimension_header, read_dimensioned_matrix
from hess.readers.text.files import get_format_suffix, is_frame_file
from hess.readers.text.letters import decode_letters, has_letter_genotypes
from hess.readers.text.placeholders import mask_missing_codes
from hess.readers.variants import VariantSelector, select_all
from hess.readers.vcf import is_vcf, read_vcf
from hess.spec.data import Source

ID_ROLES, SELECTION_ROLE = ("id", "sample"), "use"
UNSUPPORTED_FORMATS = {
    **dict.fromkeys((".ped", ".tped", ".gen"), "convert it with `plink2 --make-pgen` first"),
    **dict.fromkeys(
        (".rds", ".rdata", ".rda"),
        "save the R object as a table. Multi-parent founder probabilities cannot be analysed",
    ),
    ".xls": "save it as .xlsx or CSV",
}


def read_matrix(source: Source, select: VariantSelector = select_all) -> Matrix:
    """Genotypes from files of any supported format. PLINK, VCF and BGEN readers apply `select`."""
    first_variants: list[Features] = []

    def select_and_record(features: Features) -> BoolArray:
        if not first_variants:
            first_variants.append(features.select_features(slice(1)))
        return select(features)

    parts: list[Matrix] = []
    for path in chain.from_iterable(map(expand_glob, source.paths or [source.path])):
        member = source.model_copy(update={"path": path, "paths": None})
        parts.append(_read_genotype_file(member, select_and_record))
        require_genotype_capacity(path, sum(len(p.features) for p in parts), len(parts[0].samples))
    matrix = concatenate_matrices(parts)
    if not len(matrix.features) and first_variants:
        first = first_variants[0]
        raise InputError(
            f"{source.path} has no variant in data.regions or data.keep_predictors. It starts with"
            f" {first.names[0]} on chromosome {first.chrom[0] or 'unknown'}."
        )
    return matrix


def _read_fixed_format(source: Source, select: VariantSelector) -> Matrix | None:
    """Read a file whose name or first bytes determine its format."""
    path, suffix = source.path, get_format_suffix(source.path)
    if (fileset := find_plink_fileset(path)) is not None:
        return (read_pgen if fileset[0].suffix == ".pgen" else read_bed)(*fileset, select)
    _require_supported_file(source)
    if suffix == ".bgen":
        return read_bgen(path, select)
    if suffix == ".012":
        return genotype_tables.read_012(path)
    if is_vcf(path):
        return read_vcf(path, source.field, select)
    if _is_dimensioned(source):
        return mask_missing_codes(read_dimensioned_matrix(path))
    return None


def _read_genotype_file(source: Source, select: VariantSelector) -> Matrix:
    path = source.path
    if get_format_suffix(path) in qtl2.QTL2_SUFFIXES:
        return qtl2.read_qtl2_genotypes(path, source.codes)
    if (matrix := _read_fixed_format(source, select)) is not None:
        return matrix
    if not is_frame_file(path) and (definitions := read_definitions(path)):
        return read_genenetwork(path, definitions, source.codes)
    dialect = open_table(path, source.sheet)
    if rqtl.is_rqtl_table(dialect):
        return rqtl.extract_genotypes(rqtl.read_cross_table(dialect), source.codes)
    matrix, tokens = _read_genotype_table(dialect, source)
    matrix = _apply_samples_in(matrix, source)
    if tokens:
        return decode_letters(matrix, tokens, source.codes)
    reject_founder_probabilities(matrix)
    return mask_missing_codes(matrix, is_call_table=True)


def _read_genotype_table(dialect: TableDialect, source: Source) -> tuple[Matrix, list[str]]:
    """Return the matrix and, if its cells are codes, the tokens that its values index."""
    id_column, has_codes = _get_id_column(source), source.codes is not None
    if genotype_tables.is_raw_table(dialect):
        return genotype_tables.read_raw(dialect), []
    if genotype_tables.is_mean_genotype_table(dialect):
        return genotype_tables.read_mean_genotypes(dialect), []
    if table := detect_annotated_table(dialect, id_column):
        return read_annotated(
            table,
            is_genotype=True,
            has_codes=has_codes,
            position_unit=source.position_unit,
        )
    if has_codes or has_letter_genotypes(dialect, 1):
        return read_tokens(dialect, id_column)
    return read_delimited(dialect, id_column, get_requested_columns(source)), []


def read_response_matrix(source: Source) -> Matrix:
    """Measurements, such as expression, from a file of any supported format."""
    if get_format_suffix(source.path) in qtl2.QTL2_SUFFIXES:
        return qtl2.read_qtl2_phenotypes(source.path)
    if (matrix := _read_fixed_format(source, select_all)) is not None:
        return matrix
    dialect, id_column = open_table(source.path, source.sheet), _get_id_column(source)
    if rqtl.is_rqtl_table(dialect):
        matrix = rqtl.extract_phenotypes(rqtl.read_cross_table(dialect), dialect.separator)
    elif genotype_tables.is_raw_table(dialect):
        matrix = genotype_tables.read_raw(dialect)
    elif table := detect_annotated_table(dialect, id_column):
        unit = source.position_unit
        matrix = read_annotated(table, is_genotype=False, position_unit=unit)[0]
    else:
        matrix = read_delimited(dialect, id_column, get_requested_columns(source))
    return _apply_samples_in(mask_missing_codes(matrix), source)


def read_text_matrix(source: Source) -> Matrix:
    """Read a matrix whose cells stay text, such as covariates."""
    _require_supported_file(source)
    if get_format_suffix(source.path) in qtl2.QTL2_SUFFIXES:
        return qtl2.read_qtl2_covariates(source.path)
    if _is_dimensioned(source):
        matrix = read_dimensioned_matrix(source.path)
        return replace(matrix, values=matrix.values.astype(str))
    dialect = open_table(source.path, source.sheet)
    if rqtl.is_rqtl_table(dialect):
        return rqtl.extract_phenotype_cells(rqtl.read_cross_table(dialect))
    return _apply_samples_in(read_cells(dialect, _get_id_column(source)), source)


def _require_supported_file(source: Source) -> None:
    if source.paths:
        raise InputError(f"{source.path}: only genotypes can be given as a list of files.")
    if (suffix := get_format_suffix(source.path)) in UNSUPPORTED_FORMATS:
        raise InputError(f"{source.path}: {suffix} is not read; {UNSUPPORTED_FORMATS[suffix]}.")


def _is_dimensioned(source: Source) -> bool:
    return not is_frame_file(source.path) and has_dimension_header(source.path)


def _get_column_roles(source: Source) -> dict[str, str | list[str]]:
    if not isinstance(source.columns, dict):
        return {SELECTION_ROLE: source.columns or []}
    if not all(
        role == SELECTION_ROLE or (role in ID_ROLES and isinstance(name, str))
        for role, name in source.columns.items()
    ):
        raise InputError(
            f"{source.path}: `columns` must list the names to use, such as [a, b], or be"
            " {id: NAME, use: [a, b]}."
        )
    return source.columns


def _get_id_column(source: Source) -> str | None:
    roles = _get_column_roles(source)
    return next((str(roles[role]) for role in ID_ROLES if role in roles), None)


def get_requested_columns(source: Source) -> list[str]:
    names = _get_column_roles(source).get(SELECTION_ROLE, [])
    return [names] if isinstance(names, str) else names


def _apply_samples_in(matrix: Matrix, source: Source) -> Matrix:
    if matrix.oriented or source.samples_in is None:
        return matrix
    return replace(matrix if source.samples_in == "rows" else matrix.transpose(), oriented=True)
