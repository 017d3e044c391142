find_package(GTest CONFIG REQUIRED)

# One program for each folder, so that a change relinks only what it touches.
function(add_tests folder layer)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(${folder}_tests ${sources})
    target_include_directories(${folder}_tests PRIVATE support)
    target_link_libraries(${folder}_tests PRIVATE sluice_${layer} GTest::gmock GTest::gtest_main)
    add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
    set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
  endif()
endfunction()

foreach(layer IN ITEMS codec policy net pipeline)
  add_tests(${layer} ${layer})
endforeach()

# The simulation has one thread.
if(NOT SLUICE_SANITIZE STREQUAL "thread")
  add_tests(simulation pipeline)
endif()
# All of it would take minutes under ASan. `./dev test simulation` runs it in the release build.
if(SLUICE_SANITIZE STREQUAL "address,undefined")
  set_tests_properties(simulation PROPERTIES ENVIRONMENT "SLUICE_SEEDS=200;GTEST_FILTER=-*Tuning.*:Crowd.*")
endif()

add_subdirectory(fuzz)

add_executable(every_float EXCLUDE_FROM_ALL floats/every_float.cpp)
target_link_libraries(every_float PRIVATE sluice_codec)
