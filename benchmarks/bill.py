"""Prints a scripted service's bill for a rubric of 2,000 tokens over rows of 200, of which a fifth are repeats."""

import argparse
import json
import os
import sys
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.types import StringType

from measure import print_table
from processes import ROOT, Process, scratch
from sluice import Scorer

# The service counts a word as a token.
RUBRIC = "Mind this rule well.\n" * 500
ROW_TOKENS = 200
PATHS = {"Anthropic": "/v1/messages", "OpenAI": "/v1/chat/completions"}
WAYS: dict[str, dict[str, Any]] = {
    "Sluice": {},
    "Sluice, with flex": {"serviceTier": "flex"},
    "Sluice, with batchApi": {"batchApi": True},
}


def plain_udf(maker: str, origin: str) -> Callable[[str], Column]:
    """Calls the maker's client once for each row, with nothing but the model and the prompt."""

    def ask_all(texts: pd.Series) -> pd.Series:
        import anthropic
        import openai

        def ask(text: str) -> str:
            turn = {"role": "user", "content": text}
            if maker == "Anthropic":
                return str(
                    client.messages.create(model="m", max_tokens=100, system=RUBRIC, messages=[turn]).content[0].text
                )
            reply = client.chat.completions.create(model="m", messages=[{"role": "system", "content": RUBRIC}, turn])
            return str(reply.choices[0].message.content)

        make, base = (anthropic.Anthropic, origin) if maker == "Anthropic" else (openai.OpenAI, f"{origin}/v1")
        with make(base_url=base, api_key="none") as client, ThreadPoolExecutor(8) as threads:
            return pd.Series(threads.map(ask, texts))

    udf: Any = pandas_udf
    return udf(ask_all, StringType())  # type: ignore[no-any-return]


def texts(spark: SparkSession, rows: int) -> DataFrame:
    text = F.concat((F.col("id") % (rows * 4 // 5)).cast("string"), F.lit(" word" * (ROW_TOKENS - 1)))
    return spark.range(0, rows, 1, 2).select("id", text.alias("text"))


def bill_of(service: str, account: str) -> dict[str, float]:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{service}/{account}") as reply:
        return dict(json.load(reply))


def cascade(table: DataFrame, service: str) -> Iterator[list[str]]:
    """The small model's confidence is spread evenly from 0.5 to 1, so it reaches 0.6 for four rows in five."""

    def run(name: str, **options: Any) -> tuple[list[int], float]:
        accounts = [f"{name}-{size}" for size in ("small", "large")]
        small, large = (f"{service}/{account}{PATHS['OpenAI']}" for account in accounts)
        options |= {"system": RUBRIC, "labels": ["yes", "no"], "cache": Path(name).resolve()}
        if "minConfidence" in options:
            scorer = Scorer(small, model="small-sure", fallback={"url": large, "model": "large-sure"}, **options)
        else:
            scorer = Scorer(large, model="large-sure", **options)
        labels.append(table.select("id", scorer("text")).collect())
        found = [bill_of(service, account) for account in accounts]
        return [int(bill.get("answers", 0)) for bill in found], sum(bill["cost"] for bill in found)

    labels: list[list[Row]] = []
    ways = {"The large model alone": run("alone"), "A cascade": run("cascade", minConfidence=0.6)}
    if labels[0] != labels[1]:
        raise SystemExit("The cascade's labels differ from the large model's.")
    for way, (answers, cost) in ways.items():
        yield [
            way,
            *(f"{count:,}" for count in answers),
            f"{cost:.2f}",
            f"{cost / ways['The large model alone'][1]:.3f}",
        ]


def bills(table: DataFrame, service: str) -> Iterator[list[str]]:
    def run(account: str, ask: Callable[[str], Column]) -> tuple[dict[int, str], dict[str, float]]:
        answers = {row[0]: row[1] for row in table.select("id", ask("text")).collect()}
        return answers, bill_of(service, account)

    for maker, path in PATHS.items():
        wanted, plain = run(maker, plain_udf(maker, f"{service}/{maker}"))
        found = {"A pandas UDF": plain}
        for place, (client, options) in enumerate(WAYS.items()):
            if maker == "Anthropic" and "serviceTier" in options:
                continue
            account = f"{maker}-{place}"
            url, folder = f"{service}/{account}{path}", Path(account).resolve()
            scorer = Scorer(url, model="m", system=RUBRIC, cache=folder, progress=False, **options)
            answers, found[client] = run(account, scorer)
            if answers != wanted:
                raise SystemExit(f"The answers to {account} differ from those of the maker's client.")
        for client, bill in found.items():
            counts = [f"{bill[name]:,}" for name in ("answers", "writes", "cachedInputTokens")]
            yield [maker, client, *counts, f"{bill['cost']:.2f}", f"{bill['cost'] / plain['cost']:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench bill", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    rows = parser.parse_args().rows
    os.environ["PYSPARK_PYTHON"] = sys.executable
    command = [sys.executable, str(ROOT / "tests/e2e/model_servers/batch_app.py")]
    with scratch(), Process(command, "billing") as server:
        service = f"http://127.0.0.1:{int(server.read_line())}"
        settings = {"spark.driver.extraClassPath": os.environ["SLUICE_JAR"], "spark.ui.showConsoleProgress": "false"}
        builder = SparkSession.builder.master("local[2]").config(map={**settings, "spark.ui.enabled": "false"})
        with builder.getOrCreate() as spark:
            heading = ["Rules", "Client", "Answers", "Cache writes", "Cached tokens", "Bill", "Share of the UDF's"]
            print_table(heading, bills(texts(spark, rows), service))
            print()
            heading = ["Labels by", "Small model's answers", "Large model's answers", "Bill", "Share"]
            print_table(heading, cascade(texts(spark, rows), service))
    print("\nThis bill is simulated. No provider was called.")


if __name__ == "__main__":
    main()
