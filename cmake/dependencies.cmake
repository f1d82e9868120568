# Before glibc 2.34 these are libraries of their own.
find_package(Threads REQUIRED)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

find_package(SQLite3 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibArchive 3.6 REQUIRED) # Only muster-files loads it.
find_package(CURL 7.66 REQUIRED) # Only muster-courier and muster-porter load it.

find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)
add_library(Hwloc::hwloc UNKNOWN IMPORTED)
set_target_properties(Hwloc::hwloc PROPERTIES
  IMPORTED_LOCATION ${HWLOC_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${HWLOC_INCLUDE_DIR})

# muster-module holds both interpreters, so that no module can put others in their place by LD_LIBRARY_PATH.
# This build of Lua raises its errors as C++ exceptions, which run destructors.
find_path(LUA_INCLUDE_DIR lua.h PATH_SUFFIXES lua5.4 REQUIRED)
find_library(LUA_LIBRARY liblua5.4-c++.a REQUIRED)
add_library(Lua::lua STATIC IMPORTED)
set_target_properties(Lua::lua PROPERTIES
  IMPORTED_LOCATION ${LUA_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${LUA_INCLUDE_DIR}
  INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS})

find_path(TCL_INCLUDE_DIR tcl.h PATH_SUFFIXES tcl8.6 REQUIRED)
find_library(TCL_LIBRARY libtcl8.6.a REQUIRED)
find_library(STATIC_ZLIB_LIBRARY libz.a REQUIRED)
add_library(Tcl::tcl STATIC IMPORTED)
set_target_properties(Tcl::tcl PROPERTIES
  IMPORTED_LOCATION ${TCL_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${TCL_INCLUDE_DIR}
  INTERFACE_LINK_LIBRARIES "${STATIC_ZLIB_LIBRARY};${CMAKE_DL_LIBS};Threads::Threads")

find_path(CADICAL_INCLUDE_DIR cadical.hpp REQUIRED)
find_library(CADICAL_LIBRARY libcadical.a REQUIRED)
add_library(Cadical::cadical STATIC IMPORTED)
set_target_properties(Cadical::cadical PROPERTIES
  IMPORTED_LOCATION ${CADICAL_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${CADICAL_INCLUDE_DIR})

find_library(MD_LIBRARY libmd.a REQUIRED) # SHA-1 and SHA-256, for programs that need nothing else of OpenSSL.
add_library(Md::md STATIC IMPORTED)
set_target_properties(Md::md PROPERTIES IMPORTED_LOCATION ${MD_LIBRARY})

# muster-pmix loads the library when it runs.
find_path(PMIX_INCLUDE_DIR pmix_server.h PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu/pmix2/include REQUIRED)
add_library(Pmix::headers INTERFACE IMPORTED)
set_target_properties(Pmix::headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${PMIX_INCLUDE_DIR})

# Only a cluster on PostgreSQL loads libpq.
find_path(PQ_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql REQUIRED)
add_library(Pq::headers INTERFACE IMPORTED)
set_target_properties(Pq::headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${PQ_INCLUDE_DIR})

# Only the host's own libpam fits its modules, so nothing links it.
find_path(PAM_INCLUDE_DIR security/pam_appl.h REQUIRED)

# These are used as headers only, so that the commands load no library but glibc.
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(ASIO_INCLUDE_DIR boost/asio.hpp REQUIRED)
include_directories(SYSTEM
  ${FMT_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR} ${TOML_INCLUDE_DIR} ${JSON_INCLUDE_DIR} ${ASIO_INCLUDE_DIR})
