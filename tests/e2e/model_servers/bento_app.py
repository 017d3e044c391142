"""A BentoML service, with the kinds of input that its own guides show."""

from pathlib import Path

import bentoml
import numpy as np
from PIL.Image import Image
from pydantic import BaseModel


class Customer(BaseModel):
    name: str
    tags: list[str]


@bentoml.service
class Vision:
    @bentoml.api
    def detect(self, image: Image, least: int) -> list[dict]:
        """A box for each pixel of the first line that is bright enough."""
        line = np.asarray(image)[0]
        return [{"box": [x, 0, x + 1, 1], "score": int(value) / 255} for x, value in enumerate(line) if value >= least]

    @bentoml.api
    def size(self, file: Path) -> int:
        return file.stat().st_size

    @bentoml.api
    def greet(self, customer: Customer) -> str:
        return f"Hello {customer.name}: {', '.join(customer.tags)}"

    @bentoml.api
    def transpose(self, tensors: np.ndarray) -> np.ndarray:
        return tensors.transpose(0, 2, 1)
