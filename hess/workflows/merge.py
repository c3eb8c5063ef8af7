"""Join the parts of a job array: chains from `hess run --chain`, or permutations."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.errors import InputError
from hess.core.registry import load_model
from hess.spec.load import parse_spec
from hess.store.directory import remove_derived_files
from hess.store.identity import require_same_analysis
from hess.store.inputs import list_input_files
from hess.store.output import lock_output_directory
from hess.store.run import RUN_FILE, Run
from hess.workflows.run import RESULT_NEUTRAL_KEYS, start_fit

CHAIN_DIRECTORY_PATTERN = "chain-[0-9]*"


def merge_runs(
    paths: Sequence[Path], output: Path | None = None, *, overwrite: bool = False
) -> str:
    """Each path is a run, or a directory of chain-I directories. Returns the headline."""
    first = paths[0]
    is_repeated_merge = overwrite and _list_chain_directories(first)
    if (
        len(paths) == 1
        and not is_repeated_merge
        and (first.is_file() or (first / RUN_FILE).exists())
    ):
        from hess.hotspot.permutation import jobs  # it is slow to import, and chains do not need it

        run = Run(first)
        if jobs.has_permutations(run.directory):
            if output and output.resolve() != run.directory.resolve():
                raise InputError("Permutations are merged beside their run: leave out --output.")
            return jobs.merge_permutations(run)
    parts = [Run(part) for path in paths for part in _list_chain_directories(path) or [path]]
    parts = _validate_and_sort_chains(parts)
    output = output or _find_common_parent(parts)
    headline = _merge_chains(parts, output, overwrite)
    return f"Merged {len(parts)} chains into {output / RUN_FILE}.\n{headline}"


def _list_chain_directories(path: Path) -> list[Path]:
    return [
        directory for directory in sorted(path.glob(CHAIN_DIRECTORY_PATTERN)) if directory.is_dir()
    ]


def _find_common_parent(parts: list[Run]) -> Path:
    directories = [part.directory.absolute() for part in parts]
    parent = directories[0].parent
    if all(
        directory.parent == parent and directory.match(CHAIN_DIRECTORY_PATTERN)
        for directory in directories
    ):
        return parent
    raise InputError("Say where the merged run should go, with --output DIRECTORY.")


def _validate_and_sort_chains(parts: list[Run]) -> list[Run]:
    """Sort `parts` by chain number, requiring one analysis with every chain exactly once."""
    first = parts[0]
    by_number: dict[int, Run] = {}
    for part in parts:
        if not (number := part.spec["sampler"].get("chain")):
            raise InputError(
                f"{part.path} is a whole run, not a part from `hess run --chain`, and has no "
                "parts from `hess permute --part`. `hess compare` sets whole runs side by side."
            )
        require_same_analysis(
            first.attrs,
            part.spec,
            json.loads(part.attrs["checksums"]),
            ignored_keys=(*RESULT_NEUTRAL_KEYS, "sampler.chain"),
            error_template=f"{part.path} is not the same analysis as {first.path}: {{changes}}.",
        )
        if part.attrs["hess_version"] != first.attrs["hess_version"]:
            raise InputError(f"{part.path} and {first.path} are from different releases of hess.")
        if number in by_number:
            raise InputError(
                f"Chain {number} is given twice: {by_number[number].path} and {part.path}."
            )
        by_number[number] = part
    if unfinished := [str(part.directory) for part in parts if not part.finished]:
        raise InputError(
            f"Unfinished: {', '.join(unfinished)}. Continue with `hess run --chain I --resume`."
        )
    numbers = range(1, first.spec["sampler"]["chains"] + 1)
    if missing := [str(number) for number in numbers if number not in by_number]:
        raise InputError(
            f"The analysis has {len(numbers)} chains (sampler.chains). Missing: "
            f"{', '.join(missing)}. Make each with `hess run --chain I`."
        )
    return [by_number[number] for number in numbers]


def _merge_chains(parts: list[Run], directory: Path, overwrite: bool) -> str:
    first, path = parts[0], directory / RUN_FILE
    if path.resolve() in {part.path.resolve() for part in parts}:
        raise InputError(f"{path} is one of the chains. Give another --output.")
    sampler = first.spec["sampler"] | {"chain": None}
    settings = first.spec | {"sampler": sampler, "output": str(directory.absolute())}
    spec, model = parse_spec(settings, origin=str(first.path)), load_model(first.model)
    with lock_output_directory(directory) as writer, threadpool_limits(1, "blas"):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Replace it with --overwrite, or give --output.")
        writer.require_replaceable()
        state = _merge_states(parts)
        fit = start_fit(spec, model.load_data(first), 1, state)
        merged = fit.create_snapshot()
        merged.state["chains"] = state["chains"]  # as saved: a restored chain may drop its caches
        writer.save_run(settings, json.loads(first.attrs["checksums"]), first.file, merged)
        remove_derived_files(directory, list_input_files(settings))
        return fit.format_headline()


def _merge_states(parts: list[Run]) -> dict[str, Any]:
    """Build the state that one `ChainFit` of all the chains would have saved."""
    states = [part.read("state", dict) for part in parts]
    for part, state in zip(parts, states, strict=True):
        if _get_schedule(state) != _get_schedule(states[0]):
            raise InputError(
                f"{part.path} and {parts[0].path} reached their length by different extensions, "
                "so their burn-ins or batches differ. Run one of them again as the other was run."
            )

    def collect_groups(name: str) -> dict[str, Any]:
        return {str(index): state[name]["0"] for index, state in enumerate(states)}

    def concatenate_arrays(name: str) -> dict[str, Any]:
        return {key: np.concatenate([s[name][key] for s in states]) for key in states[0][name]}

    sizes = np.concatenate([[0], *(np.diff(state["gamma"]["offsets"]) for state in states)])
    return {
        "position": states[0]["position"],
        "chains": collect_groups("chains"),
        "tallies": collect_groups("tallies"),
        "values": concatenate_arrays("values"),
        "history": concatenate_arrays("history"),
        "gamma": {"pairs": concatenate_arrays("gamma")["pairs"], "offsets": np.cumsum(sizes)},
    }


def _get_schedule(state: dict[str, Any]) -> tuple[dict[str, int], list[int]]:
    return state["position"], state["tallies"]["0"]["batch_sweeps"].tolist()
