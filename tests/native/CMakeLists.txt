find_package(GTest CONFIG REQUIRED)

add_library(test_support STATIC support/harness.cpp support/partition.cpp)
target_include_directories(test_support PUBLIC support)
target_link_libraries(test_support PUBLIC sluice_runtime sluice_protocols)

# One program for each folder, so that a change relinks only what it touches.
function(add_tests folder library)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX every_float)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE ${library} GTest::gmock GTest::gtest_main)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
endfunction()

add_tests(net sluice_net)
add_tests(stream test_support)

# These have one thread.
if(NOT SLUICE_SANITIZE STREQUAL "thread")
  add_tests(text sluice_text)
  add_tests(protocols test_support)
  add_tests(http test_support)
  add_tests(flow sluice_flow)
  add_tests(calls sluice_calls)
  add_tests(allocations test_support)
  add_tests(simulation test_support)
endif()
# All of it would take minutes under ASan. `./dev test simulation` runs it in the release build.
if(SLUICE_SANITIZE STREQUAL "address,undefined")
  set(part "SLUICE_SEEDS=200;GTEST_FILTER=-*Tuning.*:*Crowd.*:*AnyAnswer.*/4??:*AnyAnswer.*/50?;GTEST_TOTAL_SHARDS=2")
  add_test(NAME simulation_second_half COMMAND simulation_tests --gtest_brief=1)
  set_tests_properties(simulation PROPERTIES ENVIRONMENT "${part};GTEST_SHARD_INDEX=0")
  set_tests_properties(simulation_second_half PROPERTIES ENVIRONMENT "${part};GTEST_SHARD_INDEX=1" TIMEOUT 600)
endif()

add_subdirectory(fuzz)

add_executable(every_float EXCLUDE_FROM_ALL text/every_float.cpp)
target_link_libraries(every_float PRIVATE sluice_text)

add_executable(sign_requests EXCLUDE_FROM_ALL programs/sign_requests.cpp)
target_link_libraries(sign_requests PRIVATE sluice_http)
