"""Scores the users of a social network by their degree, PageRank, triangles and distance from one user."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from launch import serve, spark_submit

parser = argparse.ArgumentParser(prog="./dev example graph", description=__doc__)
parser.add_argument("tsv", nargs="?", type=Path, help="two numeric user ids on each line; made up unless given")
parser.add_argument("--from", dest="origin", type=int, default=1, help="the user to measure distances from")
arguments = parser.parse_args()
if arguments.tsv and not arguments.tsv.is_file():
    parser.error(f"There is no file {arguments.tsv}.")

# A stand-in for your model, trained on made-up users: the well-connected and near ones respond to a campaign.
chance = np.random.default_rng(1)
users = chance.uniform(0, [40, 8, 40, 6], (2000, 4))
model = LogisticRegression().fit(users, users @ [0.05, 0.2, 0.05, -0.5] + chance.logistic(size=len(users)) > 1.5)

with tempfile.TemporaryDirectory(prefix="sluice-graph-") as directory, serve(model) as url:
    tsv = arguments.tsv.resolve() if arguments.tsv else Path(directory, "friends.tsv")
    if not arguments.tsv:
        np.savetxt(tsv, 1 + 200 * chance.random((800, 2)) ** 2, "%d", "\t")
    job = subprocess.run(spark_submit("Influence", url, tsv, str(arguments.origin)), cwd=directory, check=False)
sys.exit(job.returncode)
