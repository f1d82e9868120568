file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
if(MUSTER_SANITIZE)
  add_custom_target(fuzzers)
  foreach(source ${fuzz_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
    target_link_libraries(fuzz_${name} PRIVATE muster_cli muster_sim muster_network)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
else()
  # Never built here: it puts the fuzz targets in the compilation database, for the linter.
  add_library(fuzz_sources OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_sources PRIVATE muster_cli muster_sim muster_network)
endif()

add_executable(tls-stream ${PROJECT_SOURCE_DIR}/bench/tls_stream.cpp)
target_link_libraries(tls-stream PRIVATE muster_network)

add_executable(elastic-workload ${PROJECT_SOURCE_DIR}/bench/elastic_workload.cpp)
target_link_libraries(elastic-workload PRIVATE muster_cluster)

muster_sources(sources ../bench/scale_rig)
add_executable(scale-rig ${sources})
target_link_libraries(scale-rig PRIVATE muster_agent muster_store muster_allocator)

add_executable(fault-runs ${PROJECT_SOURCE_DIR}/bench/fault_runs.cpp)
target_link_libraries(fault-runs PRIVATE muster_faults)

add_executable(device-watcher support/device_watcher.cpp)
target_link_libraries(device-watcher PRIVATE muster_devices)

find_package(GTest CONFIG QUIET)
find_library(RAPIDCHECK_LIBRARY rapidcheck)
if(NOT GTest_FOUND OR NOT RAPIDCHECK_LIBRARY)
  message(STATUS "No unit tests: GoogleTest or RapidCheck is missing. scripts/test installs them.")
  return()
endif()

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/support/postgres ${CMAKE_CURRENT_BINARY_DIR}/postgres SYMBOLIC)

# One program for each folder of unit/, linked with the source folder of the same name.
add_custom_target(unit_tests)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(folder ${folders})
  if(NOT TARGET muster_${folder})
    continue()
  endif()
  muster_sources(sources unit/${folder})
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE . unit)
  target_compile_options(${folder}_test PRIVATE -O0 -U_FORTIFY_SOURCE) # Optimising tests only slows the build.
  target_link_libraries(${folder}_test PRIVATE muster_${folder} GTest::gmock_main ${RAPIDCHECK_LIBRARY})
  add_dependencies(unit_tests ${folder}_test)
  set(environment RC_PARAMS=seed=1 TZ=UTC)
  if(folder STREQUAL cluster)
    # Under the sanitizers it takes longer than all the others together.
    foreach(shard RANGE 3)
      add_test(NAME cluster-${shard} COMMAND cluster_test)
      set_tests_properties(cluster-${shard} PROPERTIES COST 100
        ENVIRONMENT "${environment};GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
    endforeach()
  else()
    add_test(NAME ${folder} COMMAND ${folder}_test)
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT "${environment}")
  endif()
endforeach()
