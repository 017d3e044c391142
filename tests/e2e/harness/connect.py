"""A stock Spark Connect server, with an executor process."""

from pathlib import Path

from harness import CACHE
from harness.jvm import Spark, conf_flags
from harness.servers import free_port, serve

CLUSTER = "local-cluster[1,2,1024]"


def connect_version(spark: Spark) -> Spark:
    """Spark 3.5's server is a jar apart, which was last published for 3.5.7."""
    return Spark("3.5.7") if spark.line == "spark3" else spark


def connect_server(spark: Spark, directory: Path, conf=None, *flags):
    port, home = free_port(), spark.home_in(directory)
    settings = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [home / "bin/spark-submit", "--master", CLUSTER, *conf_flags(settings | (conf or {})), *flags]
    if spark.line == "spark3":
        (jar,) = (CACHE / "connect-3.5").glob("*.jar")
        command += ["--driver-class-path", jar, "--conf", f"spark.executor.extraClassPath={jar}"]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    return serve(command, port, directory, env=spark.env | {"SPARK_HOME": home})
