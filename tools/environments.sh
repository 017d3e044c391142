# shellcheck shell=bash
# Installs tools outside the checkout, on first use. Each need_* function also puts its tools on PATH.

source tools/architectures.sh

export SLUICE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sluice

# provide NAME RECIPE COMMAND... runs `COMMAND... DIRECTORY` unless the directory was already made from this recipe.
# Checkouts share the cache, hence the lock.
provide() (
  local directory=$SLUICE_CACHE/$1 recipe=$2
  mkdir -p "$SLUICE_CACHE"
  exec 9>"$directory.lock"
  flock 9
  [[ $(cat "$directory/.recipe" 2>/dev/null) != "$recipe" ]] || return 0
  echo "Installing $1 in $directory" >&2
  "${@:3}" "$directory" >&2
  echo "$recipe" >"$directory/.recipe"
)

install_micromamba() {
  python3 -m venv "$1/installer"
  "$1/installer/bin/pip" install --quiet 'py-rattler==0.30.*'
  "$1/installer/bin/python" - "$1" <<'PYTHON'
import asyncio, os, sys, rattler
async def main():
    records = await rattler.solve(["conda-forge"], ["micromamba=2"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
    os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
asyncio.run(main())
PYTHON
}

# install_conda SPECS... DIRECTORY updates in place, since another checkout may be using the directory.
install_conda() {
  local directory=${*: -1} verb=create micromamba
  if ! micromamba=$(command -v micromamba); then
    provide micromamba 2 install_micromamba
    micromamba=$SLUICE_CACHE/micromamba/bin/micromamba
  fi
  [[ ! -d $directory/conda-meta ]] || verb=install
  "$micromamba" "$verb" --yes --quiet --override-channels --channel conda-forge --prefix "$directory" "${@:1:$#-1}"
}

# These go last on PATH, so that their own java, python or openssl never hides the toolchain's.
need_conda() {
  provide "$1" "${*:2}" install_conda "${@:2}"
  PATH=$PATH:$SLUICE_CACHE/$1/bin
}

need_clang() {
  need_conda clang clang-tools=22 clang-22 # clang-22 holds the compiler's own headers
  PATH=$SLUICE_CACHE/clang/bin:$PATH
}

# install_debian [--architecture=NAME] PACKAGES... DIRECTORY unpacks packages, without what they depend on.
# It is for what conda-forge lacks. Package lists of its own let apt work without root.
install_debian() (
  local directory=${*: -1} package
  mkdir -p "$directory/lists/partial" && cd "$directory" || exit
  local own=(-qq -o "Dir::State::Lists=$directory/lists" -o "Dir::Cache=$directory" -o "APT::Sandbox::User=$(id -un)")
  [[ $1 != --architecture=* ]] || { own+=(-o "APT::Architecture=${1#*=}" -o "APT::Architectures=${1#*=}"); shift; }
  apt-get "${own[@]}" update
  apt-get "${own[@]}" download "${@:1:$#-1}"
  for package in ./*.deb; do dpkg -x "$package" .; done
  rm -rf lists ./*.deb ./*.bin
)

need_tinyproxy() { provide tinyproxy debian install_debian tinyproxy-bin; }

install_python() {
  uv venv --quiet --allow-existing --python "$CONDA_PREFIX/bin/python" "$2"
  uv pip install --quiet --python "$2" --requirements "$1"
}

need_python() {
  provide "python-$1" "$(cat "$2" examples/requirements.txt)" install_python "$2"
  PATH=$SLUICE_CACHE/python-$1/bin:$PATH
}

# The pyspark package is a whole Spark home.
need_spark() {
  provide "spark-$1" "$1" uv pip install --quiet --python "$CONDA_PREFIX/bin/python" "pyspark==$1" --target
}

# install_jars COORDINATES... DIRECTORY, without what they depend on.
install_jars() {
  local directory=${*: -1}
  rm -rf "$directory" && mkdir -p "$directory/project"
  cp project/build.properties "$directory/project"
  cd "$directory" || exit
  printf '%s\n' "${@:1:$#-1}" | sed -E 's/(.*):(.*):(.*)/libraryDependencies += ("\1" % "\2" % "\3").intransitive()/' >build.sbt
  echo 'autoScalaLibrary := false' >>build.sbt
  sbt --batch --error 'export externalDependencyClasspath' </dev/null | tail -n 1 | tr ':' '\n' | xargs cp -t .
  rm -rf project target build.sbt
}

need_jars() { provide "$1" "${*:2}" install_jars "${@:2}"; }

# install_botocore_source VERSION DIRECTORY. Only the source distribution has AWS's test cases for SigV4.
install_botocore_source() {
  rm -rf "$2"
  "$CONDA_PREFIX/bin/python" -m pip download --quiet --no-deps --no-binary botocore --dest "$2" "botocore==$1"
  tar -xzf "$2/botocore-$1.tar.gz" -C "$2" --wildcards '*/aws4_testsuite/*'
}

# need_chat_model SIZE
need_chat_model() {
  need_conda llama 'llama.cpp=9222=cpu*'
  need_python reviews examples/reviews/requirements.txt
  provide "smollm-$1" "$(<examples/reviews/make_gguf.py)" python examples/reviews/make_gguf.py "$1"
  export "CHAT_MODEL_$1=$SLUICE_CACHE/smollm-$1/model.gguf"
}

# The tests name these by their paths, so they stay off PATH.
need_model_servers() (
  local sources=tests/e2e/model_servers
  need_python servers $sources/requirements.txt
  need_python bentoml $sources/bento_requirements.txt
  need_chat_model 135M
  provide minilm "$(<$sources/make_gguf.py)" python $sources/make_gguf.py sentence-transformers/all-MiniLM-L6-v2
  provide reranker "$(<$sources/make_gguf.py)" python $sources/make_gguf.py cross-encoder/ms-marco-MiniLM-L6-v2
)

need_api_servers() (
  need_python apis tests/e2e/model_servers/api_requirements.txt
  need_conda node nodejs=22
  provide json-server 0.17.4 env "PATH=$SLUICE_CACHE/node/bin:$PATH" \
    npm install --silent --no-audit --no-fund --ignore-scripts json-server@0.17.4 --prefix
)

need_toolchain() {
  local host="Linux $host_architecture"
  [[ $(uname -sm) == "$host" ]] || { echo "Sluice builds on $host, and this is $(uname -sm)." >&2; exit 1; }
  provide toolchain "$(<environment.yml)" install_conda --file environment.yml
  export CONDA_PREFIX=$SLUICE_CACHE/toolchain
  export PATH=$CONDA_PREFIX/bin:$PATH JAVA_HOME=$CONDA_PREFIX/lib/jvm CMAKE_PREFIX_PATH=$CONDA_PREFIX
  export SLUICE_TARGET=$host_target
  export CC=$SLUICE_TARGET-cc CXX=$SLUICE_TARGET-c++
  # With paths relative to the checkout, a fresh clone reuses what another one compiled.
  export CCACHE_DIR=$SLUICE_CACHE/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
  # The toolchain's JDK and uv have their own trust stores, which lack a company's certificate authority.
  export UV_SYSTEM_CERTS=1
  local trust=/etc/ssl/certs/java/cacerts
  [[ ! -f $trust ]] || export SBT_OPTS="-Djavax.net.ssl.trustStore=$trust ${SBT_OPTS:-}"
}
