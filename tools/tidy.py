"""Runs clang-tidy over a CMake build's sources, skipping those that already passed with the same content.

Usage: tidy.py BUILD_DIRECTORY [FILE...]
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["SLUICE_CACHE"]) / "tidy"
TOOLCHAIN = Path(os.environ["CONDA_PREFIX"])
TIDY = [
    "clang-tidy",
    "--quiet",
    f"--extra-arg=--gcc-toolchain={TOOLCHAIN}",
    f"--extra-arg=--sysroot={TOOLCHAIN}/x86_64-conda-linux-gnu/sysroot",
    # The flags are GCC's, and GCC judges the compiler warnings.
    "--extra-arg=-w",
    "--extra-arg=-Wno-ignored-optimization-argument",
]


def fingerprint(entry: dict[str, str]) -> str:
    """Covers all that a verdict depends on, but not where the checkout is."""
    command = shlex.split(entry["command"])
    output = command.index("-o")
    del command[output : output + 2]
    rule = subprocess.check_output([*command, "-MM"], cwd=entry["directory"], text=True)
    inputs = [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    settings = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents if folder.is_relative_to(ROOT)]
    digest = hashlib.sha256(entry["command"].replace(str(ROOT), "").encode())
    schemas = sorted(ROOT.glob("native/schema/*.fbs"))  # their header counts as a system header, which -MM leaves out
    for path in [*inputs, *schemas, *filter(Path.exists, settings), ROOT / "environment.yml", Path(__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def passes(build: str, entry: dict[str, str]) -> bool:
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
    chosen = [Path(name).resolve() for name in files] or [path for path in entries if path.is_relative_to(ROOT)]
    if unknown := [str(path) for path in chosen if path not in entries]:
        sys.exit(f"Not compiled in {build}: {', '.join(unknown)}. Name a .cpp file; its headers are checked with it.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda path: passes(build, entries[path]), chosen))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
