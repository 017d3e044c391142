set(sources reply_fuzzer.cpp exchanges.cpp framing.cpp)
# Its reader is compiled alone, since the rest of net is slow to build.
set(net ${PROJECT_SOURCE_DIR}/native/net)
# Only Clang has libFuzzer. Other compilers get object files, so that the sources are still compiled and linted.
if(SLUICE_SANITIZE MATCHES fuzzer)
  add_executable(reply_fuzzer ${sources} ../support/harness.cpp ${net}/reply_reader.cpp)
  target_link_options(reply_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(reply_fuzzer OBJECT ${sources})
endif()
target_include_directories(reply_fuzzer PRIVATE ../support ${net})
target_link_libraries(reply_fuzzer PRIVATE sluice_protocols)
