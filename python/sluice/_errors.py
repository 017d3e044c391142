from __future__ import annotations


class SluiceError(RuntimeError):
    """Scoring failed, or cannot start.

    Attributes:
        kind: the class of failure, such as `timeout` or `rejected`.
        status: the last HTTP status, if there was one.
    """

    __module__ = "sluice"

    def __init__(self, message: str, kind: str = "internal", status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
