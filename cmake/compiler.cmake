set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor -Werror
  -Wno-missing-field-initializers # Designated initializers leave fields at their defaults on purpose.
  -fPIE -ffunction-sections -fdata-sections -fstack-protector-strong)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-pie LINKER:--gc-sections,--as-needed,-z,relro,-z,now)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 reports these inside std::string and std::optional for correct code (GCC bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  add_compile_options(-Wno-subobject-linkage) # It takes a joined file for a header.
else()
  # clang 19 reports what libstdc++ 12's own std::stable_sort calls.
  add_compile_options(-Wno-deprecated-declarations)
endif()

if(MUSTER_SANITIZE)
  # The unit tests and the fuzzers share one build of the libraries.
  add_compile_options(-O0 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  # What ccache needs to share objects between checkouts, although they are built on precompiled headers.
  # CMake's own options also name the header, by a path that ccache does not make relative.
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_PCH_EXTSUM=1)
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
  cmake_language(DEFER CALL include cmake/precompiled_headers.cmake) # Once every target exists.
else()
  add_compile_options(-O2 -D_FORTIFY_SOURCE=2)
  # Loading the shared C++ runtime would double a command's start-up time. glibc stays shared, for NSS.
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
