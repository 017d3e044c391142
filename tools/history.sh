# shellcheck shell=bash
# Builds earlier commits into the cache, to test and to measure the working tree against them.

# Programs compiled against this release must run on every later one.
release=00f5b1e36eab7403795fe63ac1790376ad6e7fa8

# install_commit COMMIT DIRECTORY leaves spark3.jar, spark4.jar and python/.
# It calls sbt and not that commit's `dev`, which would put its own toolchain in the place of ours.
install_commit() (
  rm -rf "$2" && mkdir -p "$2/checkout"
  git archive "$1" | tar -x -C "$2/checkout"
  cd "$2/checkout" || exit
  CCACHE_BASEDIR=$PWD sbt --batch 'all spark3/assembly spark4/assembly' </dev/null
  mv dist/sluice-spark3*.jar ../spark3.jar
  mv dist/sluice-spark4*.jar ../spark4.jar
  mv python ..
  cd .. && rm -rf checkout
)

full_hash() {
  git rev-parse --quiet --verify "$1^{commit}" || { echo "This clone has no commit $1. Is it shallow?" >&2; exit 1; }
}

# need_commit COMMIT names the build in SLUICE_EARLIER_BUILD.
need_commit() {
  local commit
  commit=$(full_hash "$1")
  (unset SLUICE_SKIP_NATIVE; provide "commit-$commit" "$commit" install_commit "$commit")
  export SLUICE_EARLIER_BUILD=$SLUICE_CACHE/commit-$commit
}

# install_compatibility_program SPARK_VERSION DIRECTORY uses the Scala compiler that comes with that Spark.
install_compatibility_program() {
  full_hash $release >/dev/null
  SLUICE_SKIP_NATIVE=1 provide classes-$release $release install_commit $release
  local spark="$SLUICE_CACHE/spark-$1/pyspark/jars/*" released=$SLUICE_CACHE/classes-$release/spark${1%%.*}.jar
  rm -rf "$2" && mkdir -p "$2/classes"
  javac --release 8 -proc:none -cp "$released:$spark" -d "$2/classes" tests/compatibility/*.java
  java -XX:TieredStopAtLevel=1 -cp "$spark" scala.tools.nsc.Main -usejavacp -release 8 -deprecation -Xfatal-warnings \
    -cp "$released:$2/classes" -d "$2/classes" tests/compatibility/*.scala
  jar --create --file "$2/program.jar" -C "$2/classes" .
}

need_compatibility_program() {
  provide "compatibility-$1" "$release $(cat tests/compatibility/* | sha256sum)" install_compatibility_program "$1"
}
