# Checks that imports point one way between the library's folders, and that the core and all
# interface units include no other library than they promise.
#   cmake -DSOURCE=<checkout> -P imports.cmake
cmake_minimum_required(VERSION 3.28)
file(REAL_PATH ${SOURCE} SOURCE)

# What each layer may import, beside itself. `cairn` stands for the whole core.
set(below_storage "")
set(below_query storage)
set(below_world storage query)
set(below_systems cairn)
set(below_schema cairn)
set(below_history cairn schema)
set(below_snapshot cairn schema)
set(below_sqlite cairn schema)
set(below_cli cairn schema snapshot sqlite)
# A query is handed a world's state, and these alone may name that.
set(exceptions "modules/query/query_base.cpp:state" "modules/query/query_base.cppm:hook")

file(GLOB_RECURSE files RELATIVE ${SOURCE}
     ${SOURCE}/modules/*/*.cpp* ${SOURCE}/persistence/*/*.cpp*)
list(FILTER files INCLUDE REGEX "^[a-z]+/[a-z]+/")

foreach(file IN LISTS files)
  string(REGEX MATCH "^[a-z]+/([a-z]+)/" _ ${file})
  set(layer_of_${file} ${CMAKE_MATCH_1})
  if(NOT DEFINED below_${CMAKE_MATCH_1})
    message(FATAL_ERROR "${file} is in a new layer. Say in this test what that may import.")
  endif()
  file(READ ${SOURCE}/${file} text)
  string(REGEX MATCH "(^|\n)(export )?module ([a-z_.]+)(:[a-z_.]+)?;" _ "${text}")
  set(module_of_${file} "${CMAKE_MATCH_3}")
  if(CMAKE_MATCH_4)
    set(home_of_${CMAKE_MATCH_3}${CMAKE_MATCH_4} ${layer_of_${file}})
  endif()
endforeach()

set(count 0)
foreach(file IN LISTS files)
  set(layer ${layer_of_${file}})
  file(READ ${SOURCE}/${file} text)
  string(REGEX MATCHALL "\n(export )?import [a-z_.:]+" imports "${text}")
  foreach(import IN LISTS imports)
    string(REGEX REPLACE ".*import " "" name "${import}")
    if(name MATCHES "^:")
      set(variable home_of_${module_of_${file}}${name})
      set(imported "${${variable}}")
    else()
      string(REGEX REPLACE "^cairn\\.([a-z]+).*" "\\1" imported ${name})
    endif()
    if(NOT imported STREQUAL layer AND NOT imported IN_LIST below_${layer} AND
       NOT "${file}${name}" IN_LIST exceptions)
      message(SEND_ERROR "${file} imports ${name}, but ${layer} may not import ${imported}")
    endif()
    math(EXPR count "${count} + 1")
  endforeach()

  # Standard headers have no ".h" or ".hpp", and the system's are for files named after one.
  string(REGEX MATCHALL "\n#include <[^>]*\\.h(pp)?>" headers "${text}")
  list(FILTER headers EXCLUDE REGEX "<boost/pfr|<cairn/|intrin\\.h")
  if(headers AND NOT layer STREQUAL "cli" AND NOT file MATCHES "_(posix|windows)\\.cpp$" AND
     (module_of_${file} STREQUAL "cairn" OR text MATCHES "\nexport module"))
    message(SEND_ERROR "${file} would make its users depend on:${headers}")
  endif()
endforeach()
if(count EQUAL 0)
  message(FATAL_ERROR "Found no imports under ${SOURCE}")
endif()
message(STATUS "Checked ${count} imports")
