# The build toolchain. Its compiler targets glibc 2.17, so the jar loads on every Spark image.
name: sluice
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=15
  - sysroot_linux-64=2.17
  - cmake
  - ninja
  - patchelf
  - ccache
  - libboost-headers=1.91
  - libopenssl-static=3.6
  - zlib=1.3
  - flatbuffers=25.2.10
  - spdlog>=1.15
  - fmt=12
  - gtest
  - gmock
  - sbt=1.12
  - openjdk=17
  - python=3.12
  - uv
