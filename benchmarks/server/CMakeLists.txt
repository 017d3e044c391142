find_package(Threads REQUIRED)
find_library(LOAD_SERVER_SSL libssl.a REQUIRED)
find_library(LOAD_SERVER_CRYPTO libcrypto.a REQUIRED)

add_executable(load_server main.cpp formats.cpp model.cpp)
target_include_directories(load_server SYSTEM PRIVATE ${BOOST_INCLUDE})
target_link_libraries(load_server PRIVATE ${LOAD_SERVER_SSL} ${LOAD_SERVER_CRYPTO} Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(formats.cpp PROPERTIES COMPILE_OPTIONS -O3)
# GCC sees through one half of Asio's allocator for coroutines, and takes the other half for a mismatch.
target_compile_options(load_server PRIVATE -Wno-mismatched-new-delete)

add_executable(bare_client bare_client.cpp)
