"""A telecom customers CSV, in the shape of IBM's sample "Telco Customer Churn": reads one, or makes one up."""

import csv
import itertools
import math
import random
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

YES_NO = ["Yes", "No"]
ADD_ONS = ["OnlineSecurity", "OnlineBackup", "DeviceProtection", "TechSupport", "StreamingTV", "StreamingMovies"]
CATEGORIES = {
    "gender": ["Female", "Male"],
    **dict.fromkeys(["Partner", "Dependents", "PhoneService", "MultipleLines", *ADD_ONS, "PaperlessBilling"], YES_NO),
    "InternetService": ["DSL", "Fiber optic", "No"],
    "Contract": ["Month-to-month", "One year", "Two year"],
    "PaymentMethod": ["Electronic check", "Mailed check", "Bank transfer (automatic)", "Credit card (automatic)"],
}
NUMBERS = ["SeniorCitizen", "tenure", "MonthlyCharges", "TotalCharges"]
FEATURES = [*CATEGORIES, *NUMBERS]


def generate(path: Path, rows: int = 2000) -> Path:
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["customerID", *FEATURES, "Churn"])
        for n in range(rows):
            picks = {name: chance.choice(values) for name, values in CATEGORIES.items()}
            tenure, monthly = chance.randrange(72), round(chance.uniform(18, 120), 2)
            risk = 1.5 * (picks["Contract"] == "Month-to-month") - tenure / 25 + monthly / 60 - 1.5
            leaves = chance.random() < 1 / (1 + math.exp(-risk))
            total = round(tenure * monthly, 2) if tenure else " "
            senior = int(chance.random() < 0.16)
            out.writerow([f"{n:04}-DEMO", *picks.values(), senior, tenure, monthly, total, "Yes" if leaves else "No"])
    return path


def read(spark: SparkSession, path: Path, also: tuple[str, ...] = ()) -> DataFrame:
    """The id, the features and the columns in `also`. Raises ValueError for a file that would be misread."""
    wanted = ["customerID", *FEATURES, *also]
    separator, top = _find_header(path, wanted)
    header = [cell.strip().lower() for cell in top[-1]]
    schema = ", ".join(f"c{i} string" for i in range(len(header) + 1))
    cells = spark.read.csv(path.resolve().as_posix(), schema, sep=separator, escape='"')
    filled = [F.nullif(F.trim(F.translate(name, "\N{NO-BREAK SPACE}", " ")), F.lit("")) for name in cells.columns]
    is_top = F.concat_ws("|", *filled).isin(["|".join(filter(None, map(str.strip, line))) for line in top] + [""])
    rows = cells.where(~is_top).select(
        *(filled[header.index(name.lower())].alias(name) for name in wanted), filled[-1].alias("surplus")
    )
    # Customers in their first month have not been billed, and the public file leaves their total blank.
    rows = rows.fillna({"TotalCharges": "0"})
    problems = {f"{name} is not a number": F.expr(f"try_cast({name} as double)").isNull() for name in NUMBERS}
    problems |= {f"{name} is blank": F.isnull(name) for name in [*CATEGORIES, *also]}
    problems = {"there are more cells than in the header": F.col("surplus").isNotNull()} | problems
    problem = F.coalesce(*(F.when(holds, text) for text, holds in problems.items()))
    if bad := rows.select("customerID", problem.alias("problem")).dropna(subset="problem").first():
        raise ValueError(f"In {path.name}, {bad.problem} for the customer {bad.customerID}. Mend that row.")
    numbers = {name: F.col(name).cast("double") for name in NUMBERS}
    return rows.drop("surplus").withColumns(numbers | {name: F.lower(name) for name in CATEGORIES})


def _find_header(path: Path, wanted: list[str]) -> tuple[str, list[list[str]]]:
    """The separator, and the lines down to the header."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(itertools.islice(file, 20))
    missing = wanted
    for separator in ",;\t|":
        top = list(csv.reader(lines, delimiter=separator))
        for n, cells in enumerate(top):
            absent = [name for name in wanted if name.lower() not in (cell.strip().lower() for cell in cells)]
            if not absent:
                return separator, top[: n + 1]
            missing = min(missing, absent, key=len)
    raise ValueError(f"{path.name} must be a UTF-8 CSV whose header has these columns too: {', '.join(missing)}.")
