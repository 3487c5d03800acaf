"""Results small enough to keep in a repository: one JSON file for each entry."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.files import file_name
from tf_agents_lite.reports.scores.results import Result
from tf_agents_lite.reports.scores.runs import DIRTY, Curve, Run
from tf_agents_lite.runs.identity import method_of, of_flags
from tf_agents_lite.settings.secrets import HIDDEN

FORMAT_VERSION = 1

_FOLDERS = re.compile(r"""(?:^|(?<=["\s])|(?<=:///))(?:/|[A-Za-z]:\\+)(?:[^/\\"]+[/\\]+)*""")


def record(results: Iterable[Result], folder: Path, allow_dirty: bool = False) -> list[str]:
    """Writes each result's file, leaves the other files alone, and says what it did."""
    results = list(results)
    if split := [result.label for result in results if result.distinction]:
        raise UserError(
            f"Nothing is recorded, because runs of one name differ: {'; '.join(split)}. "
            "Point --runs at one of them."
        )
    dirty = [result.name for result in results if any(DIRTY in str(x) for x in _commits(result))]
    if dirty and not allow_dirty:
        raise UserError(
            "Nothing is recorded, because these were run from a tree with uncommitted changes, so "
            f"no commit can repeat them: {', '.join(dirty)}. Run them again from a clean commit, "
            "or point --runs at the others."
        )
    return [_record(result, folder / f"{file_name(result.name)}.json") for result in results]


def read_records(folder: Path) -> list[Result]:
    return [read_record(path) for path in sorted(folder.glob("[!.]*.json"))]


def read_record(path: Path) -> Result:
    content = files.read_json(path)
    try:
        if content["format_version"] != FORMAT_VERSION:
            raise UserError(
                f"{path} was recorded in the format of another version of tf_agents_lite."
            )
        runs = []
        for run in content["runs"]:
            curves = {name: Curve(**curve) for name, curve in run["curves"].items()}
            runs.append(Run(**run | {"setup": content["setups"][run["setup"]], "curves": curves}))
        return Result(content["name"], content["flags"], runs)
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a recorded result ({error!r}).") from None


def without_folders(flags: Mapping[str, str]) -> dict[str, str]:
    """Cuts absolute paths down to their last part, since they tell of one machine."""
    return {name: _FOLDERS.sub("", value) for name, value in flags.items()}


def _record(result: Result, path: Path) -> str:
    if not result.finished:
        return f"{result.name} is not recorded: no run has finished."
    flags, fate = without_folders(result.flags), ""
    is_whole = flags == result.flags and HIDDEN not in json.dumps(flags)
    result = Result(result.name, flags, result.runs)
    if path.exists():
        earlier = read_record(path)
        # Seeds of other code or other flags are not samples of the same thing.
        # An older record lacks the flags that have come to count since.
        if method_of(of_flags(earlier.flags)) == result.flags and _commits(earlier) & _commits(
            result
        ):
            if not is_whole and not _seeds(earlier) <= _seeds(result):
                raise UserError(
                    f"{path} keeps no secret or folder of its flags, so it cannot show that these "
                    "are further seeds of its runs. Record all the seeds together, or remove it."
                )
            by_seed = {run.seed: run for run in [*result.runs, *earlier.runs]}
            by_seed |= {run.seed: run for run in result.finished}
            result.runs = [by_seed[seed] for seed in sorted(by_seed)]
        else:
            fate = ", replacing a record of other flags or another commit"
    files.write_text(path, _text(result))
    seeds = ", ".join(str(run.seed) for run in result.finished)
    return f"Recorded {result.name} (seeds {seeds}) in {path}{fate}."


def _seeds(result: Result) -> set[int]:
    return {run.seed for run in result.finished}


def _commits(result: Result) -> set[str]:
    return {run.setup["commit"] for run in result.finished}


def _text(result: Result) -> str:
    """One line for each seed keeps the file small and its history readable."""
    setups: list[dict[str, Any]] = []
    runs = []
    for run in result.runs:
        if run.setup not in setups:
            setups.append(run.setup)
        content = _rounded(dataclasses.asdict(run), digits=7)
        del content["folder"], content["remarks"]
        curves = {name: _small(curve) for name, curve in run.curves.items()}
        runs.append(content | {"setup": setups.index(run.setup), "curves": curves})
    head = {"format_version": FORMAT_VERSION, "name": result.name, "flags": result.flags}
    parts = [f'"{key}": {json.dumps(value)}' for key, value in head.items()]
    parts += [f'"setups": [\n{_lines(setups)}\n]', f'"runs": [\n{_lines(runs)}\n]']
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _lines(items: Iterable[Any]) -> str:
    return ",\n".join(json.dumps(item, separators=(",", ":")) for item in items)


def _small(curve: Curve) -> dict[str, Any]:
    return _rounded(curve._asdict(), digits=4) | {"env_steps": list(map(int, curve.env_steps))}


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item, digits) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item, digits) for item in value]
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value
