cmake_minimum_required(VERSION 3.28)
project(sluice LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

option(SLUICE_UNITY "Compile several sources of a layer as one" OFF)
set(SLUICE_SANITIZE "" CACHE STRING "The value of -fsanitize, or nothing")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -ffunction-sections -fdata-sections)
# The number kernels are exact only if every operation is rounded as written.
add_compile_options(-ffp-contract=off)
if(SLUICE_SANITIZE)
  # Asio's fences are beyond ThreadSanitizer, which says so in a warning.
  add_compile_options(-fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

add_subdirectory(native)

if(CMAKE_CROSSCOMPILING_EMULATOR)
  # These go before the host's GoogleTest headers, which lie beside Boost's.
  include_directories(SYSTEM ${GTest_ROOT}/include)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  enable_testing()
  add_subdirectory(tests/native)
endif()

if(EXISTS ${PROJECT_SOURCE_DIR}/benchmarks/server)
  add_subdirectory(benchmarks/server EXCLUDE_FROM_ALL)
  add_executable(write_numbers EXCLUDE_FROM_ALL benchmarks/write_numbers.cpp)
  target_link_libraries(write_numbers PRIVATE sluice_text)
endif()
