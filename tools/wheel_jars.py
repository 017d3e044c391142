"""Builds both jars and puts them in the wheel.

Its tag stays `any`: the jars' libraries are for the executors, and the driver that installs it may run anywhere.
"""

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
        # For tests that must not wait for the cross build.
        part = ["host", "jars"] if env.get("SLUICE_HOST_WHEEL") else ["jars"]
        subprocess.run([Path(self.root, "dev"), "build", *part], env=env, check=True)
        for jar in Path(self.root, "dist").glob(f"sluice-*-{self.metadata.version}.jar"):
            build_data["force_include"][str(jar)] = f"sluice/jars/{jar.name}"
