import os
import signal
import sys

import pytest

from harness.example import Example
from harness.jvm import NEWEST_OF_EACH_LINE, SPARKS, Launcher, Spark
from harness.model_servers import run_jobs

# `import pyspark` finds the newest Spark.
PYSPARK = Spark("4.3.0")
sys.path.append(str(PYSPARK.home.parent))
os.environ.update(SPARK_HOME=str(PYSPARK.home), SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
# No test may get the developer's AWS keys, and no AWS SDK may look for a metadata address.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# A shell starts a background job with these ignored. Children would inherit that, and -Xcheck:jni complain of it.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

# Workers take whole files in this order, and then the others, which are short. So none ends long after the rest.
LONGEST_FIRST = [
    "jvm_suites",
    "examples",
    "model_servers",
    "retries",
    "any_shape",
    "plugin",
    "aws",
    "llama",
    "hosted_models",
    "fleet",
    "batch_api",
    "batch_faults",
    "manual",
    "python",
    "ready_job",
    "dev",
]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = {f"test_{name}.py": place for place, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


def pytest_addoption(parser):
    parser.addoption("--jvm-test", default="", metavar="TEXT", help="run only the JVM tests whose name contains TEXT")


@pytest.fixture(scope="session", params=NEWEST_OF_EACH_LINE, ids=lambda spark: spark.version)
def spark_line(request) -> Spark:
    """Repeats a test for each of the two jars."""
    return request.param


@pytest.fixture(scope="session")
def newest_spark() -> Spark:
    return SPARKS[-1]


@pytest.fixture(scope="session")
def launch(tmp_path_factory) -> Launcher:
    return Launcher(tmp_path_factory.mktemp("jvms"))


@pytest.fixture(scope="session")
def example(tmp_path_factory) -> Example:
    return Example(tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="module")
def results(request, tmp_path_factory, launch, newest_spark):
    chosen = [item.callspec.params["result"] for item in request.session.items if item.module is request.module]
    with run_jobs(chosen, tmp_path_factory.mktemp("models"), launch, newest_spark) as by_job:
        yield by_job


@pytest.fixture
def result(request, results):
    return results[request.param]
