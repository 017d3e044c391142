# Only Clang has libFuzzer. Other compilers get an object file, so that the source is still compiled and linted.
if(SLUICE_SANITIZE MATCHES fuzzer)
  add_executable(reply_fuzzer reply_fuzzer.cpp ../support/harness.cpp)
  target_link_options(reply_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(reply_fuzzer OBJECT reply_fuzzer.cpp)
endif()
target_include_directories(reply_fuzzer PRIVATE ../support)
target_link_libraries(reply_fuzzer PRIVATE sluice_protocols)
