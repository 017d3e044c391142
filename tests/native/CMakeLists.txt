find_package(GTest CONFIG REQUIRED)

# One program for each layer's folder, so that a change relinks only what it touches.
foreach(layer IN ITEMS codec policy net pipeline)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_include_directories(${layer}_tests PRIVATE support)
    target_link_libraries(${layer}_tests PRIVATE sluice_${layer} GTest::gmock GTest::gtest_main)
    add_test(NAME ${layer} COMMAND ${layer}_tests --gtest_brief=1)
    set_tests_properties(${layer} PROPERTIES TIMEOUT 600)
  endif()
endforeach()

add_subdirectory(fuzz)
