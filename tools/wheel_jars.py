"""Builds both jars and puts them in the wheel."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JarsHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # pip isolates a build through PYTHONPATH, which would break the Python programs that `dev` starts.
        env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "SLUICE_SPARK")}
        subprocess.run([Path(self.root, "dev"), "build", "jars"], env=env, check=True)
        for jar in Path(self.root, "dist").glob(f"sluice-*-{self.metadata.version}.jar"):
            build_data["force_include"][str(jar)] = f"sluice/jars/{jar.name}"
