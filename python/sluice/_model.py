from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)  # a repr would show credentials
class Model:
    """A scorer's URLs and options, which are all that the jar is told of it."""

    urls: tuple[str, ...]
    options: Mapping[str, str]

    def __hash__(self) -> int:
        return hash((self.urls, frozenset(self.options.items())))

    def request(self, **members: object) -> str:
        """A request about this model, as JSON for the jar. It may hold a credential."""
        return json.dumps({"urls": self.urls, "options": dict(self.options), **members})
