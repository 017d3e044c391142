"""Prints the lines of progress where the driver's standard error is not seen: in a notebook, and through Connect."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from sluice._model import Model

# Gives the answer of the driver's method of this name.
Ask = Callable[[str], str]

_MOST_SCORERS = 8
_POLL_SECONDS = 0.5


class _Lines:
    """Those of the scorers that were used last."""

    def __init__(self) -> None:
        self._sources: dict[Model, Ask] = {}

    def add(self, model: Model, ask: Ask) -> None:
        if self._sources.pop(model, None) is None:
            ask("progress")  # from now on, the driver keeps the lines
        self._sources = dict([*self._sources.items(), (model, ask)][-_MOST_SCORERS:])

    def print(self, *, done: bool) -> None:
        for model, ask in list(self._sources.items()):
            try:
                if text := ask("lastProgress" if done else "progress"):
                    print(text, file=sys.stderr, flush=True)
            except Exception:
                # Its session has most likely ended, and a query must not fail for its progress.
                self._sources.pop(model, None)


class _Notebook:
    """Each cell has a thread of its own, since a thread's output goes to the cell that started it."""

    def __init__(self, events: Any) -> None:
        self.lines = _Lines()
        self._start()
        events.register("pre_run_cell", self._restart)
        events.register("post_run_cell", self._stop)

    def _start(self) -> None:
        self._has_ended = threading.Event()
        self._poller = threading.Thread(target=self._poll, args=[self._has_ended], name="sluice-progress", daemon=True)
        self._poller.start()

    def _restart(self, *_: object) -> None:
        self._end_polling()
        self._start()

    def _poll(self, has_ended: threading.Event) -> None:
        while not has_ended.wait(_POLL_SECONDS):
            self.lines.print(done=False)

    def _end_polling(self) -> None:
        self._has_ended.set()
        self._poller.join()  # it may hold a line that it has yet to print

    def _stop(self, *_: object) -> None:
        self._end_polling()
        self.lines.print(done=True)


_notebooks: weakref.WeakKeyDictionary[Any, _Notebook] = weakref.WeakKeyDictionary()
_clients: weakref.WeakKeyDictionary[Any, _Lines] = weakref.WeakKeyDictionary()


def is_wanted(model: Model) -> bool:
    options = {key.strip().lower(): text.strip().lower() for key, text in model.options.items()}
    return options.get("progress", options.get("batchapi")) == "true"


def show_in_notebook(model: Model, ask: Ask) -> None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        if shell not in _notebooks:
            _notebooks[shell] = _Notebook(shell.events)
        _notebooks[shell].lines.add(model, ask)


def show_during_queries(client: Any, model: Model, ask: Ask) -> None:
    """PySpark calls the handler every two seconds while a query runs. Spark 3.5 has none."""
    if hasattr(client, "register_progress_handler"):
        if client not in _clients:
            lines = _clients[client] = _Lines()
            client.register_progress_handler(lambda done=False, **_: lines.print(done=done))
        _clients[client].add(model, ask)
