# The packages that each part of Cairn needs. The installed package uses this file too.

# cairn_require_package(<target> <what to install> <arguments of find_package>...)
# Finds a target, unless the project builds its own, or else adds to the caller's list `missing`.
function(cairn_require_package target description)
  if(TARGET ${target})
    get_target_property(imported ${target} IMPORTED)
    if(NOT imported)
      return()
    endif()
  endif()
  find_package(${ARGN} QUIET)
  if(NOT ${ARGV2}_FOUND)
    list(APPEND missing "${description}")
    set(missing "${missing}" PARENT_SCOPE)
  endif()
endfunction()

# Gives the first of these targets that exists the name that newer versions of its package use.
function(cairn_alias_target name)
  foreach(older IN LISTS ARGN)
    if(TARGET ${older} AND NOT TARGET ${name})
      add_library(${name} INTERFACE IMPORTED)
      target_link_libraries(${name} INTERFACE ${older})
    endif()
  endforeach()
endfunction()

# Sets <result> to the MAJOR.MINOR version that <header> defines, or to 0 if it defines none.
function(cairn_get_xxhash_version header result)
  set(${result} 0 PARENT_SCOPE)
  if(EXISTS "${header}")
    file(STRINGS "${header}" definitions REGEX "define +XXH_VERSION_(MAJOR|MINOR) ")
    if(definitions MATCHES "MAJOR +([0-9]+).*MINOR +([0-9]+)")
      set(${result} ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} PARENT_SCOPE)
    endif()
  endif()
endfunction()

# cairn_find_dependencies(<part> <result> [TO_BUILD])
# Finds what a user of the part needs, and with TO_BUILD also what only its own sources do. Sets
# <result> to a message that says what to install, or to nothing if all is there.
function(cairn_find_dependencies part result)
  set(missing "")
  cairn_require_package(Threads::Threads "the system's threads library" Threads)
  if(part STREQUAL "systems" AND "TO_BUILD" IN_LIST ARGN)
    cairn_require_package(Taskflow::Taskflow "Taskflow 4 (taskflow on conda-forge)" Taskflow 4 CONFIG)
  endif()
  if(part MATCHES "schema|history|snapshot|sqlite|cli")
    cairn_require_package(Boost::headers "Boost 1.85 or newer (libboost-dev, or libboost-devel on conda-forge)"
               Boost 1.85 CONFIG)
    cairn_require_package(cereal::cereal "Cereal 1.3.2 or newer (libcereal-dev, or cereal)"
               cereal 1.3.2 CONFIG)
    cairn_require_package(magic_enum::magic_enum "magic_enum 0.9.8 or newer (libmagicenum-dev, or magic_enum)"
               magic_enum 0.9.8 CONFIG)
  endif()
  if(part MATCHES "snapshot|cli")
    if(NOT TARGET libzstd_static AND NOT TARGET libzstd_shared)
      cairn_require_package(zstd::libzstd "Zstandard with its CMake package (libzstd-dev, or zstd)" zstd CONFIG)
    endif()
    cairn_alias_target(zstd::libzstd
      zstd::libzstd_shared zstd::libzstd_static libzstd_static libzstd_shared)
  endif()
  if(part MATCHES "snapshot|sqlite|cli" AND "TO_BUILD" IN_LIST ARGN)
    # xxHash often comes without a CMake package, and only its header is used.
    find_path(CAIRN_XXHASH_INCLUDE_DIR xxhash.h)
    cairn_get_xxhash_version("${CAIRN_XXHASH_INCLUDE_DIR}/xxhash.h" xxhash_version)
    if(xxhash_version VERSION_LESS 0.8)
      list(APPEND missing "xxHash 0.8 or newer (libxxhash-dev, or xxhash)")
    endif()
  endif()
  if(part MATCHES "sqlite|cli")
    cairn_require_package(Boost::json "Boost.JSON 1.85 or newer (libboost-json-dev, or libboost-devel)"
               Boost 1.85 CONFIG COMPONENTS json)
    cairn_require_package(SQLite3::SQLite3 "SQLite 3.40 or newer (libsqlite3-dev, or sqlite)" SQLite3 3.40)
  endif()
  if(part STREQUAL "cli")
    cairn_require_package(CLI11::CLI11 "CLI11 2.4 or newer (libcli11-dev, or cli11)" CLI11 2.4 CONFIG)
    cairn_require_package(indicators::indicators "indicators (indicators on conda-forge)" indicators CONFIG)
  endif()

  set(${result} "" PARENT_SCOPE)
  if(missing)
    list(JOIN missing "\n  " lines)
    string(CONCAT error
      "cairn::${part} needs packages that CMake did not find:\n  ${lines}\n"
      "Install them, or add the directory that they are installed in to CMAKE_PREFIX_PATH.")
    set(${result} "${error}" PARENT_SCOPE)
  endif()
endfunction()
