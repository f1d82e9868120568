# Not joined with others: files that bring a large library or have flags of their own, so that only the programs that
# use them load them, and the reports' tables, which share Slurm's names for fields.
set(alone "/(fmt|version|config_entry|event_loop|messages|trace_file|[a-z_]+_fields)\\.cpp$")

# One library for each folder. A folder uses only those listed before it.
function(muster_folder name)
  muster_sources(sources ${name} ALONE ${alone})
  add_library(muster_${name} STATIC ${sources})
  target_include_directories(muster_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(muster_${name} PUBLIC ${ARGN})
endfunction()

muster_folder(base)
muster_folder(model muster_base)
muster_folder(scheduler muster_model)
muster_folder(cluster muster_scheduler)
muster_folder(store muster_model SQLite::SQLite3)
muster_folder(wire muster_model)
muster_folder(trust muster_wire OpenSSL::SSL)
muster_folder(network muster_trust)
muster_folder(launch muster_wire)
muster_folder(devices muster_launch ${CMAKE_DL_LIBS})
muster_folder(containers muster_launch)
muster_folder(monitor muster_devices)
muster_folder(courier muster_launch CURL::libcurl)
muster_folder(mpi muster_launch Pmix::headers)
muster_folder(fitness muster_launch Hwloc::hwloc)
muster_folder(controller muster_cluster muster_store muster_network muster_launch)
muster_folder(agent muster_monitor muster_network)
muster_folder(supervisor muster_containers)
muster_folder(sim muster_cluster ZLIB::ZLIB)
muster_folder(solver muster_base Cadical::cadical)
muster_folder(modules muster_model muster_solver Lua::lua Tcl::tcl)
muster_folder(cli muster_containers)
muster_folder(admin muster_cli muster_sim muster_devices muster_fitness muster_store muster_network)

configure_file(solver/module-rules.toml ${PROJECT_BINARY_DIR}/share/muster/module-rules.toml COPYONLY)

set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MUSTER_VERSION="${PROJECT_VERSION}")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
function(muster_program name source)
  add_executable(${name} programs/${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

muster_program(muster muster.cpp muster_cli)
muster_program(musterd musterd.cpp muster_controller muster_agent muster_cli)
muster_program(muster-admin admin.cpp muster_admin)
muster_program(muster-container container.cpp muster_containers)
muster_program(muster-courier courier.cpp muster_courier)
muster_program(muster-monitor monitor.cpp muster_monitor)
muster_program(muster-pmix pmix.cpp muster_mpi)
muster_program(muster-supervisor supervisor.cpp muster_supervisor)

# The commands hold no privilege and start thousands of times, so they skip relocation and bind symbols on first use.
if(NOT MUSTER_SANITIZE)
  target_link_options(muster PRIVATE -no-pie LINKER:-z,lazy)
endif()

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(command sacct sacctmgr salloc sbatch scancel scontrol sinfo sprio squeue srun sshare sstat)
  file(CREATE_LINK muster ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
endforeach()
