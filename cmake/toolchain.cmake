# The toolchain that is required to compile Cairn's modules. The installed package uses this file too.

# Sets <result> to what is wrong with this project's tools and how to fix it, or to nothing.
function(cairn_check_toolchain result)
  set(compiler "${CMAKE_CXX_COMPILER_ID}")
  set(version "${CMAKE_CXX_COMPILER_VERSION}")
  set(oldest_GNU 16)
  set(oldest_Clang 22)
  set(oldest_MSVC 19.43)
  set(error "")
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    set(error "Cairn is a C++ library. Call project(NAME LANGUAGES CXX) before looking for it.")
  elseif(compiler STREQUAL "AppleClang" OR "${version}" VERSION_LESS "${oldest_${compiler}}")
    string(REPLACE GNU GCC compiler ${compiler})
    string(CONCAT error
      "Cairn's modules need GCC ${oldest_GNU}, Clang ${oldest_Clang} or newer, and "
      "${CMAKE_CXX_COMPILER} is ${compiler} ${version}. Install one of those, and configure "
      "again with: --fresh -DCMAKE_CXX_COMPILER=<its path>")
  elseif(NOT CMAKE_GENERATOR MATCHES "Ninja|Visual Studio")
    string(CONCAT error
      "CMake cannot build C++ modules with \"${CMAKE_GENERATOR}\". Install Ninja 1.11 or newer, "
      "and configure again with: --fresh -G Ninja")
  elseif(compiler STREQUAL "Clang" AND NOT CMAKE_CXX_COMPILER_CLANG_SCAN_DEPS)
    string(CONCAT error
      "Clang needs clang-scan-deps to build C++ modules. Install the clang-tools package of "
      "Clang ${version}, and configure again with: --fresh")
  endif()
  set(${result} "${error}" PARENT_SCOPE)
endfunction()
