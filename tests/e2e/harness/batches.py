"""A scorer, a cache folder and an account at the scripted provider of batch APIs."""

import itertools
import zlib
from pathlib import Path

import batch_app
from billing_app import PRICES
from harness.jvm import NEWEST_OF_EACH_LINE, SETTINGS

PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "embeddings": "/v1/embeddings",
    "messages": "/v1/messages",
}
NUMBERS = itertools.count()
FAST_CLOCK = f"-Dsluice.clockSpeed={batch_app.SPEED}"
SESSION = {
    "spark.driver.defaultJavaOptions": f"{SETTINGS['spark.driver.defaultJavaOptions']} {FAST_CLOCK}",
    "spark.driver.extraClassPath": str(NEWEST_OF_EACH_LINE[-1].test_jar),
    "spark.hadoop.fs.faulty.impl": "sluice.testing.FaultyDisk",
    "spark.ui.showConsoleProgress": "false",
}


def answer_to(text: str) -> str:
    return str(zlib.crc32(f"\n<user> {text}".encode()))


class Case:
    def __init__(self, spark, origin: str, directory: Path, api: str, **options):
        import sluice

        name = f"account{next(NUMBERS)}"
        self.spark, self.api, self.origin = spark, api, f"{origin}/{name}"
        self.desk, self.folder = batch_app.desk(name), directory / name
        self.account = self.desk.account
        self.options = {"model": "m", "cache": self.folder, "price": PRICES, "progress": False} | options
        self.ordinary = sluice.Scorer(self.origin + PATHS[api], **self.options)
        self.scorer = self.ordinary.option("batchApi", True)

    def table(self, rows=20, first=0, partitions=2, text="concat('row ', id)"):
        return self.spark.range(first, first + rows, 1, partitions).selectExpr("id", f"{text} text")

    def score(self, table, scorer=None):
        return (scorer or self.scorer).score(table, "text").collect()

    def assert_answers(self, table, scorer=None):
        rows = self.score(table, scorer)
        assert [(row.id, row.score) for row in rows] == [(row.id, answer_to(row.text)) for row in table.collect()]

    def assert_billed_once(self, inputs: int):
        assert (len(self.account.prompts), set(self.account.prompts.values())) == (inputs, {1})

    def records(self) -> list[Path]:
        return sorted(self.folder.glob("*/_batches/[0-9a-f]*"))

    def assert_nothing_is_left(self):
        assert (self.records(), list(self.desk.files)) == ([], [])
        assert self.api != "messages" or not self.desk.batches

    def count(self, step: str) -> int:
        return sum(name == step for name, _ in self.desk.steps)

    def sizes(self) -> list[int]:
        return [len(batch.requests) for batch in self.desk.created if not batch.is_refused]
