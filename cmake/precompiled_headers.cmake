# The sanitizer build parses the common library headers once.
set(common_headers
  algorithm array chrono expected functional map memory optional set span string string_view variant vector fmt/core.h)

# Makes the target NAME, which holds the named headers precompiled.
function(muster_precompile name)
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${headers})
  # The result holds this checkout's path. So ccache does not keep it, and hashes the list in its place.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  file(CONFIGURE OUTPUT CMakeFiles/${name}.dir/cmake_pch.hxx.pch.sum CONTENT "${headers}")
endfunction()

muster_precompile(source_headers ${common_headers})
get_directory_property(targets DIRECTORY src BUILDSYSTEM_TARGETS)
foreach(target ${targets})
  target_precompile_headers(${target} REUSE_FROM source_headers)
endforeach()

if(TARGET unit_tests)
  find_package(GTest CONFIG REQUIRED)
  muster_precompile(test_headers ${common_headers} gmock/gmock.h rapidcheck.h)
  target_link_libraries(test_headers PRIVATE GTest::gmock_main) # For its definitions.
  get_target_property(targets unit_tests MANUALLY_ADDED_DEPENDENCIES)
  foreach(target ${targets})
    target_precompile_headers(${target} REUSE_FROM test_headers)
  endforeach()
  # No fuzzer runs the tests' own code.
  set_property(TARGET test_headers ${targets} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()
