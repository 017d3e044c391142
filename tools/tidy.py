"""Runs clang-tidy over a CMake build's sources, skipping those that already passed with the same content.

Usage: tidy.py BUILD_DIRECTORY [FILE...]

A header is checked through one source that includes it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

type Entry = dict[str, str]  # of compile_commands.json

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["SLUICE_CACHE"]) / "tidy"
TOOLCHAIN = Path(os.environ["CONDA_PREFIX"])
TIDY = [
    "clang-tidy",
    "--quiet",
    f"--extra-arg=--gcc-toolchain={TOOLCHAIN}",
    f"--extra-arg=--sysroot={TOOLCHAIN}/{os.environ['SLUICE_TARGET']}/sysroot",
    # The flags are GCC's, and GCC judges the compiler warnings.
    "--extra-arg=-w",
    "--extra-arg=-Wno-ignored-optimization-argument",
]


@cache
def inputs(command_line: str, directory: str) -> list[Path]:
    """A source and the project's headers that it includes."""
    command = shlex.split(command_line)
    output = command.index("-o")
    del command[output : output + 2]
    rule = subprocess.check_output([*command, "-MM"], cwd=directory, text=True)
    return [Path(directory, name).resolve() for name in shlex.split(rule.replace("\\\n", " "))[1:]]


def source_for(file: Path, entries: dict[Path, Entry], named: list[Path]) -> Path:
    """The file itself, or the nearest source that includes it. One that is checked anyway comes first."""
    if file in entries:
        return file
    nearest = sorted(entries, key=lambda path: (path not in named, path.stem != file.stem, path.parent != file.parent))
    for source in nearest:
        if file in inputs(entries[source]["command"], entries[source]["directory"]):
            return source
    sys.exit(f"The build neither compiles nor includes {file}.")


def fingerprint(entry: Entry) -> str:
    """Covers all that a verdict depends on, but not where the checkout is."""
    settings = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents if folder.is_relative_to(ROOT)]
    digest = hashlib.sha256(entry["command"].replace(str(ROOT), "").encode())
    schemas = sorted(ROOT.glob("native/schema/*.fbs"))  # their header counts as a system header, which -MM leaves out
    sources = inputs(entry["command"], entry["directory"])
    for path in [*sources, *schemas, *filter(Path.exists, settings), ROOT / "environment.yml", Path(__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def passes(build: str, entry: Entry) -> bool:
    verdict = PASSED / fingerprint(entry)
    if verdict.exists():
        return True
    result = subprocess.run([*TIDY, "-p", build, entry["file"]], capture_output=True, text=True, check=False)
    print(f"clang-tidy {Path(entry['file']).relative_to(ROOT)}", flush=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
        return False
    verdict.touch()
    return True


def main(build: str, *files: str) -> int:
    PASSED.mkdir(exist_ok=True)
    entries = {Path(entry["file"]): entry for entry in json.loads(Path(build, "compile_commands.json").read_text())}
    named = [Path(name).resolve() for name in files] or [path for path in entries if path.is_relative_to(ROOT)]
    chosen = dict.fromkeys(source_for(path, entries, named) for path in named)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda path: passes(build, entries[path]), chosen))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
