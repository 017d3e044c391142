"""A scripted provider whose clock is fast. What was billed is counted there."""

import pytest

import batch_app
from harness.batches import SESSION, Case
from harness.session import local_session


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """A task that fails runs again."""
    with local_session(tmp_path_factory.mktemp("batches"), "local[2,2]", SESSION) as session:
        yield session


@pytest.fixture(scope="module")
def origin():
    with batch_app.serving() as own:
        yield own


@pytest.fixture
def case(spark, origin, tmp_path):
    return lambda api="chat", **options: Case(spark, origin, tmp_path, api, **options)
