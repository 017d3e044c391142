find_path(BOOST_INCLUDE boost/beast.hpp REQUIRED)
find_program(FLATC flatc REQUIRED)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_path(OPENSSL_INCLUDE openssl/ssl.h REQUIRED)
find_library(SSL_ARCHIVE libssl.a REQUIRED)
find_library(CRYPTO_ARCHIVE libcrypto.a REQUIRED)
find_library(ZLIB_ARCHIVE libz.a REQUIRED)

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
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(sluice_${name} STATIC ${sources})
  target_include_directories(sluice_${name} PUBLIC ${name})
  target_link_libraries(sluice_${name} PUBLIC ${ARGN})
  add_dependencies(sluice_${name} sluice_schema)
  # Most of a build's time goes to the same headers in every source. net hides types in its sources.
  if(SLUICE_UNITY AND NOT name STREQUAL net)
    set_target_properties(sluice_${name} PROPERTIES UNITY_BUILD ON)
  endif()
endfunction()

add_layer(core Threads::Threads)
# In a cross build, the host's OpenSSL headers lie beside Boost's, so the right ones go first.
target_include_directories(sluice_core SYSTEM PUBLIC ${generated} ${OPENSSL_INCLUDE} ${BOOST_INCLUDE})
target_compile_definitions(sluice_core PUBLIC FMT_HEADER_ONLY PRIVATE SPDLOG_FMT_EXTERNAL)

add_layer(text sluice_core ${CRYPTO_ARCHIVE} ${ZLIB_ARCHIVE} ${CMAKE_DL_LIBS})
# The linter reads their commands from the cross build.
file(GLOB arm_sources text/kernels.cpp text/neon/*.cpp)
set_source_files_properties(${arm_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_layer(http sluice_text)
add_layer(columns sluice_text)
add_layer(codec sluice_columns sluice_http)
target_include_directories(sluice_codec PUBLIC codec/json)
add_layer(protocols sluice_codec)
target_include_directories(sluice_protocols PUBLIC protocols/language_models)
add_layer(flow sluice_http)
add_layer(calls sluice_flow)
add_layer(net sluice_core ${SSL_ARCHIVE} ${CRYPTO_ARCHIVE} ${CMAKE_DL_LIBS})
add_layer(service sluice_calls sluice_net)
# Without the protocols, so that they cannot come to depend on one.
add_layer(stream sluice_codec sluice_service)
target_include_directories(sluice_stream PUBLIC stream/blocks)
add_layer(runtime sluice_stream)

find_path(JNI_INCLUDE jni.h HINTS $ENV{JAVA_HOME}/include REQUIRED)
add_library(sluice MODULE jni/native.cpp jni/first_copy.cpp jni/allocation.cpp)
target_include_directories(sluice SYSTEM PRIVATE ${JNI_INCLUDE} ${JNI_INCLUDE}/linux)
target_link_libraries(sluice PRIVATE sluice_runtime sluice_protocols ${CMAKE_DL_LIBS})
# On Arm, threads race in binding a thread-local lazily with an old glibc, hence "now".
target_link_options(
  sluice PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/jni/exports.map,--gc-sections,-z,defs,-z,noexecstack,-z,now)
set_target_properties(sluice PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} SKIP_BUILD_RPATH ON
                                        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/jni/exports.map)
# The toolchain's compiler adds its own directory as an RPATH.
find_program(PATCHELF patchelf REQUIRED)
add_custom_command(TARGET sluice POST_BUILD COMMAND ${PATCHELF} --remove-rpath $<TARGET_FILE:sluice>)
