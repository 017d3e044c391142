"""Sluice's side of each benchmark, in a form that runs on any release: through the public API alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from endurance import FLEET, FLEET_OPTIONS, ROUND_TASKS, SOAK_OPTIONS, SOAK_SERVER, TASK_ROWS
from rivalry import RIVALRIES, SHARED


@dataclass(frozen=True)
class Jvm:
    """How a client is started. Neighbouring cases with equal ones share it."""

    route: str
    heap: str | None = None
    slots: int = 2
    partitions: int = 2


PLAIN, SPARK, PYTHON = Jvm("iterator"), Jvm("dataframe"), Jvm("pyspark")


@dataclass(frozen=True)
class Case:
    jvm: Jvm | None  # without one, each run starts its own
    route: str
    batches: Sequence[int | str] = (1000,)
    options: Mapping[str, object] = field(default_factory=SHARED.copy)
    servers: Sequence[Mapping[str, object]] = ({},)
    path: str = "/score"
    tls: bool = False
    table_share: float = 1
    rows: int | None = None  # in a run, which otherwise has a length in seconds
    waits_for_server: bool = False


def rivalry(name: str, jvm: Jvm) -> Case:
    case = RIVALRIES[name]
    options = {**SHARED, **case.options}
    return Case(jvm, case.route, case.batches, options, path=case.path, tls=case.tls, table_share=case.table_share)


CASES = {
    **{name: rivalry(name, PLAIN) for name in ("iterator", "tls")},
    "auto": Case(PLAIN, "iterator", ["auto"], options={}),
    "fleet": Case(PLAIN, "iterator", [100], FLEET_OPTIONS, FLEET, waits_for_server=True),
    "cold": Case(None, "iterator", rows=1_000_000),
    **{name: rivalry(name, SPARK) for name in ("dataframe", "typed", "tensors", "parquet", "json", "embeddings")},
    **{name: rivalry(name, SPARK) for name in ("columns", "mixed")},
    "connections": Case(SPARK, "dataframe", options=SHARED | {"concurrency": 256}, servers=[{"request_ms": 160}]),
    "range": Case(SPARK, "range", rows=1_000_000),  # the last in its JVM, since it turns generated stages off
    "pyspark": Case(PYTHON, "pyspark"),
    "churn": rivalry("churn", PYTHON),
    "synapse": rivalry("synapse", Jvm("synapse")),
    "tasks": Case(Jvm("dataframe", slots=8, partitions=8), "dataframe"),
    "soak": Case(Jvm("tasks", heap="512m"), "tasks", [250], SOAK_OPTIONS, [SOAK_SERVER], rows=ROUND_TASKS * TASK_ROWS),
}
