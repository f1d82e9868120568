# Not joined with others: files that bring a large library or have flags of their own, so that only the programs that
# use them load them, and the reports' tables, which share Slurm's names for fields.
set(alone "/(fmt|version|config_entry|event_loop|http/connection|login_routes|messages|secrets|trace_file|[a-z_]+_fields)\\.cpp$")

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
target_link_libraries(muster_store PRIVATE Pq::headers)
muster_folder(wire muster_model)
muster_folder(trust muster_wire OpenSSL::SSL Md::md)
muster_folder(network muster_trust)
muster_folder(launch muster_wire)
muster_folder(devices muster_launch ${CMAKE_DL_LIBS})
muster_folder(containers muster_launch)
muster_folder(ssh muster_launch)
muster_folder(monitor muster_devices)
muster_folder(courier muster_launch CURL::libcurl)
muster_folder(login muster_launch muster_trust)
muster_folder(mpi muster_launch Pmix::headers)
muster_folder(files muster_base LibArchive::LibArchive)
muster_folder(fitness muster_launch Hwloc::hwloc)
muster_folder(pilots muster_cluster muster_network muster_launch)
muster_folder(controller muster_pilots muster_cluster muster_store muster_network muster_launch)
muster_folder(agent muster_monitor muster_network)
muster_folder(porter muster_login muster_courier)
muster_folder(supervisor muster_containers)
muster_folder(sim muster_cluster ZLIB::ZLIB)
muster_folder(solver muster_base Cadical::cadical)
muster_folder(modules muster_model muster_solver Lua::lua Tcl::tcl)
muster_folder(cli muster_containers)
muster_folder(web muster_cli muster_files muster_login muster_network ZLIB::ZLIB)
muster_folder(admin muster_cli muster_pilots muster_sim muster_devices muster_fitness muster_store muster_network muster_login)

# The fault simulation is for tests and bench/faults. A program that links it gets its event loop in place of the real
# one, and its clocks and log: see faults/simulated_*.cpp.
muster_folder(faults muster_controller muster_agent)
set_target_properties(muster_faults PROPERTIES EXCLUDE_FROM_ALL ON)
foreach(symbol geteuid stat fsync posix_fallocate _ZNSt6chrono3_V212system_clock3nowEv
    _ZNSt6chrono3_V212steady_clock3nowEv _ZN6muster8log_lineESt17basic_string_viewIcSt11char_traitsIcEE)
  target_link_options(muster_faults INTERFACE LINKER:--wrap=${symbol},--undefined=__wrap_${symbol})
endforeach()

configure_file(solver/module-rules.toml ${PROJECT_BINARY_DIR}/share/muster/module-rules.toml COPYONLY)

set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MUSTER_VERSION="${PROJECT_VERSION}")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
function(muster_program name source)
  add_executable(${name} programs/${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

muster_program(muster muster.cpp muster_cli)
muster_program(musterd musterd.cpp muster_controller muster_agent muster_login muster_cli)
muster_program(muster-admin admin.cpp muster_admin)
muster_program(muster-container container.cpp muster_containers)
muster_program(muster-courier courier.cpp muster_courier)
muster_program(muster-files files.cpp muster_files)
muster_program(muster-module module.cpp muster_modules)
muster_program(muster-monitor monitor.cpp muster_monitor)
muster_program(muster-pmix pmix.cpp muster_mpi)
muster_program(muster-porter porter.cpp muster_porter)
muster_program(muster-ssh ssh.cpp muster_ssh)
muster_program(muster-supervisor supervisor.cpp muster_supervisor)
muster_program(muster-web web.cpp muster_web)
muster_program(muster-worker worker.cpp muster_web)

# sshd loads these, and has PAM's functions for the first.
function(muster_plugin name source)
  add_library(${name} MODULE programs/${source})
  target_include_directories(${name} PRIVATE . ${PAM_INCLUDE_DIR})
  target_compile_options(${name} PRIVATE -fPIC)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()
muster_plugin(muster-pam pam.cpp)
muster_plugin(muster-ports port_guard.cpp)
muster_plugin(muster-tty tty_group.cpp)

# The commands hold no privilege and start thousands of times, so they skip relocation and bind symbols on first use.
if(NOT MUSTER_SANITIZE)
  target_link_options(muster PRIVATE -no-pie LINKER:-z,lazy)
  target_link_options(muster-module PRIVATE -no-pie LINKER:-z,lazy)
endif()
if(MUSTER_WITHOUT_LIBM AND NOT MUSTER_SANITIZE)
  # Loading libm would take a tenth of a command's time, and only code that the linker drops calls it. g++ always asks
  # for it, so it is given an empty one.
  file(CONFIGURE OUTPUT no-libm/libm.a CONTENT "!<arch>\n")
  target_link_options(muster PRIVATE -L${CMAKE_CURRENT_BINARY_DIR}/no-libm)
endif()

# With glibc's malloc, a busy controller takes 40% longer over each job.
add_library(muster_allocator INTERFACE)
if(MUSTER_MIMALLOC AND NOT MUSTER_SANITIZE)
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  target_link_libraries(muster_allocator INTERFACE -Wl,--push-state,--no-as-needed ${MIMALLOC_LIBRARY} -Wl,--pop-state)
endif()
target_link_libraries(musterd PRIVATE muster_allocator)

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(command sacct sacctmgr salloc sattach sbatch scancel scontrol sinfo sprio squeue srun sshare sstat)
  file(CREATE_LINK muster ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
endforeach()
