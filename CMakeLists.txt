cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

project(muster VERSION 0.1.0 LANGUAGES CXX)

option(MUSTER_SANITIZE "Build with ASan and UBSan, and with the libFuzzer targets (needs clang)" OFF)
option(MUSTER_MIMALLOC "Link musterd with mimalloc" ON)
option(MUSTER_WITHOUT_LIBM "Link muster without libm, which some builds of libstdc++ need" ON)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/joined_sources.cmake)
include(cmake/system_calls.cmake)

add_subdirectory(src)
include(cmake/openapi.cmake)
include(cmake/portal.cmake)
enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)

file(GLOB_RECURSE shell_files RELATIVE ${PROJECT_SOURCE_DIR}/packaging CONFIGURE_DEPENDS
  packaging/init/* packaging/module/*)
foreach(file ${shell_files})
  configure_file(packaging/${file} share/muster/${file} COPYONLY)
endforeach()
