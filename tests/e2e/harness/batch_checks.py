"""What the tests of batch APIs share."""

import itertools
import json
import os
import re
import time

import pytest

from billing_app import Refusal


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.release) for value in values]


BOTH = pytest.mark.parametrize("api", ["chat", "messages"])
# Where the two kinds of API differ little.
CHAT = pytest.mark.parametrize("api", ["chat", *slow("messages")])
MESSAGES = pytest.mark.parametrize("api", [*slow("chat"), "messages"])
NEVER = 1e9
RUBRIC = "Mind this rule well.\n" * 300
SEED = os.environ.get("SLUICE_SEED", "1")


def fails(kind, words):
    import sluice

    return pytest.raises(sluice.SluiceError, match=re.compile(words, re.DOTALL), check=lambda error: error.kind == kind)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def refuse(words, status=400, times=NEVER):
    """Refuses the lines that hold these words."""
    left = itertools.count()

    def on_line(request):
        if words in json.dumps(request) and next(left) < times:
            raise Refusal(status, f"It is refused, for {words.rstrip(chr(34))}.")

    return on_line
