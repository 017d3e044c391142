"""Runs the packaged jar and real servers as child processes. `./dev test e2e` installs and builds what it needs."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ["SLUICE_CACHE"])
VERSION = (ROOT / "VERSION").read_text().strip()
