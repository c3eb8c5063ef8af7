"""The XML parameter file."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from xml.etree import ElementTree

from hess.core.errors import InputError

MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Parameters:
    """Each number is the tag of that name in upper case."""

    e_p_gam: float = 2
    sd_p_gam: float = 1
    max_p_gam_factor: float = 10
    nb_chains: float = 3
    n_p_value_enter: float = 0.01
    n_p_value_remove: float = 0.01
    unused_tags: list[str] = field(default_factory=list)


def read_parameters(path: Path | None) -> Parameters:
    if path is None:
        return Parameters()
    with path.open("rb") as stream:
        text = stream.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large to be a parameter file, at over 1 MiB.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not valid XML: {error}.") from None
    known_names = {parameter.name for parameter in fields(Parameters)} - {"unused_tags"}
    values: dict[str, float] = {}
    unused_tags = []
    for element in root.iter():
        name, content = element.tag.lower(), (element.text or "").strip()
        if name in values:
            raise InputError(f"{path}: <{element.tag}> is given twice.")
        if name in known_names:
            values[name] = _parse_number(content, f"{path}: <{element.tag}>")
        elif content:
            unused_tags.append(element.tag)
    return Parameters(**values, unused_tags=unused_tags)


def _parse_number(text: str, location: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"{location} should be a number of 0 or more, but is {text!r}.")
