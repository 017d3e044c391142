find_path(BOOST_INCLUDE boost/beast.hpp REQUIRED)
find_program(FLATC flatc REQUIRED)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS schema/*.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/sluice_generated.h
  COMMAND ${FLATC} --cpp --cpp-std c++17 --gen-all --gen-object-api -o ${generated}
          ${CMAKE_CURRENT_SOURCE_DIR}/schema/sluice.fbs
  DEPENDS ${schemas})
add_custom_target(sluice_schema DEPENDS ${generated}/sluice_generated.h)

# A layer sees the headers of the layers that it names here, and no others.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(sluice_${name} STATIC ${sources})
  target_include_directories(sluice_${name} PUBLIC ${name})
  target_link_libraries(sluice_${name} PUBLIC ${ARGN})
  add_dependencies(sluice_${name} sluice_schema)
endfunction()

add_layer(core Threads::Threads)
target_include_directories(sluice_core SYSTEM PUBLIC ${generated} ${BOOST_INCLUDE})
target_compile_definitions(sluice_core PUBLIC FMT_HEADER_ONLY)

add_layer(codec sluice_core)
