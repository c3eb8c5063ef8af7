"""The hidden list, in an output directory, of the files that one command wrote there."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from hess.store.atomic import write_atomically
from hess.store.checksum import compute_file_checksum

MANIFEST_FORMAT = "hess manifest"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"

# The owners whose files may be derived from the run in their directory.
SUMMARY, ANALYSES, PERMUTATION = "summarize", "analyses", "permute"
EXPORTS = ("eqtl-catalogue", "weights")  # each format owns the subdirectory of its name
SIMULATION = "simulate"
CLASSIC_PREFIX = "classic-"  # followed by the -out prefix


@dataclass(frozen=True)
class Entry:
    # The file's new checksum and its previous one: a crash may come before it is replaced.
    checksums: list[str]
    is_derived: bool  # from the run in the same directory

    def matches_file(self, path: Path) -> bool:
        return path.is_file() and compute_file_checksum(path) in self.checksums


Manifest = dict[str, Entry]  # by path relative to the output directory


def get_manifest_path(output_directory: Path, owner: str) -> Path:
    return output_directory / f".hess-{owner}.json"


def read_manifest(path: Path) -> Manifest | None:
    """Return None if `path` is absent or is not a manifest."""
    try:
        document = json.loads(path.read_bytes()) if path.is_file() else {}
        if document["format"] == MANIFEST_FORMAT:
            return {name: Entry(**entry) for name, entry in document["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    return None


def write_manifest(path: Path, manifest: Manifest) -> None:
    if not manifest:
        path.unlink(missing_ok=True)
        return
    files = {name: asdict(entry) for name, entry in manifest.items()}
    with write_atomically(path) as stream:
        stream.write(json.dumps({"format": MANIFEST_FORMAT, "files": files}).encode())
