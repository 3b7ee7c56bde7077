# The benchmark. It is part of Cairn's own build, and also a project of its own that uses an
# installed Cairn:
#   cmake -S tests/benchmarks -B build/bench -G Ninja -DCMAKE_BUILD_TYPE=Release \
#         -DCMAKE_PREFIX_PATH=PREFIX
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 4.4)
  project(cairn_bench LANGUAGES CXX)
  find_package(cairn CONFIG REQUIRED)
endif()

find_package(benchmark CONFIG REQUIRED)
find_package(Boost 1.85 CONFIG REQUIRED COMPONENTS json)
find_package(cereal CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(EnTT CONFIG REQUIRED)
find_package(glm CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_path(CAIRN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# flecs takes part if it is installed. Set flecs_ROOT to its prefix if CMake does not look there.
find_path(FLECS_INCLUDE_DIR flecs.h HINTS ${flecs_ROOT} ENV flecs_ROOT PATH_SUFFIXES include)
find_library(FLECS_LIBRARY NAMES flecs_static flecs
             HINTS ${flecs_ROOT} ENV flecs_ROOT PATH_SUFFIXES lib)
if(FLECS_INCLUDE_DIR AND FLECS_LIBRARY)
  add_library(bench_flecs INTERFACE IMPORTED)
  target_include_directories(bench_flecs INTERFACE ${FLECS_INCLUDE_DIR})
  target_link_libraries(bench_flecs INTERFACE ${FLECS_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
endif()

# bench_objects(<name> SOURCES <files> LIBRARIES <targets>)
function(bench_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(bench_${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_compile_features(bench_${name} PUBLIC cxx_std_23)
  target_include_directories(bench_${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_link_libraries(bench_${name} PUBLIC ${arg_LIBRARIES})
  if(COMMAND cairn_warnings)
    cairn_warnings(bench_${name})
  endif()
endfunction()

bench_objects(harness
  SOURCES harness/chart.cpp harness/json.cpp harness/main.cpp harness/measure.cpp harness/process.cpp
          harness/rows.cpp harness/tables.cpp harness/trial.cpp
  LIBRARIES benchmark::benchmark Boost::json CLI11::CLI11)
# It is optimized like the rest: the linker may give timed code its copies of standard templates.
set_target_properties(bench_harness PROPERTIES CXX_SCAN_FOR_MODULES OFF)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(REGEX MATCH "-O[0-9sz]" level "${CMAKE_CXX_FLAGS_${build_type}} ${CMAKE_CXX_FLAGS} -O0")
string(REPLACE "GNU" "GCC" compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
cmake_host_system_information(RESULT processor QUERY PROCESSOR_DESCRIPTION)
string(REGEX REPLACE "^[0-9]+ core " "" processor "${processor}")
set_source_files_properties(harness/measure.cpp PROPERTIES COMPILE_DEFINITIONS
  "CAIRN_BENCH_BUILD=\"${compiler} ${level}\";CAIRN_BENCH_PROCESSOR=\"${processor}\"")

add_executable(cairn_bench EXCLUDE_FROM_ALL)
target_link_libraries(cairn_bench PRIVATE bench_harness)

# bench_program(<name> <objects>...)
# Adds some rows to cairn_bench, and also builds them as cairn_bench_<name>, which builds sooner.
function(bench_program name)
  add_executable(cairn_bench_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(cairn_bench_${name} PRIVATE bench_harness ${ARGN})
  target_link_libraries(cairn_bench PRIVATE ${ARGN})
endfunction()

# bench_directory(<directory> LIBRARIES <targets> [PEER_LIBRARIES <targets>])
# Files whose names start with "cairn" import Cairn; the others are not rebuilt when it changes.
function(bench_directory directory)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;PEER_LIBRARIES")
  foreach(library IN LISTS arg_LIBRARIES)
    if(NOT TARGET ${library}) # An installed Cairn may lack some parts.
      return()
    endif()
  endforeach()
  file(GLOB own CONFIGURE_DEPENDS ${directory}/cairn*.cpp)
  file(GLOB peers CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(REMOVE_ITEM peers ${own})
  if(NOT TARGET bench_flecs)
    list(FILTER peers EXCLUDE REGEX "/flecs[^/]*\\.cpp$")
  endif()
  bench_objects(${directory} SOURCES ${own} LIBRARIES ${arg_LIBRARIES})
  bench_objects(${directory}_peers SOURCES ${peers}
    LIBRARIES EnTT::EnTT $<TARGET_NAME_IF_EXISTS:bench_flecs> ${arg_PEER_LIBRARIES})
  target_include_directories(bench_${directory}_peers SYSTEM PRIVATE ${CAIRN_XXHASH_INCLUDE_DIR})
  set_target_properties(bench_${directory}_peers PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  bench_program(${directory} bench_${directory}_peers bench_${directory})
endfunction()

bench_directory(game LIBRARIES cairn::systems cairn::schema)
bench_directory(core LIBRARIES cairn::cairn)
bench_directory(frame LIBRARIES cairn::systems)
bench_directory(saving LIBRARIES cairn::snapshot PEER_LIBRARIES cereal::cereal)
bench_directory(sqlite LIBRARIES cairn::sqlite SQLite3::SQLite3 PEER_LIBRARIES SQLite3::SQLite3)
bench_directory(history LIBRARIES cairn::history cairn::snapshot)
bench_directory(state LIBRARIES cairn::schema)
bench_directory(queries LIBRARIES cairn::cairn)
bench_directory(shapes LIBRARIES cairn::cairn)
bench_directory(files LIBRARIES cairn::snapshot cairn::sqlite)
bench_directory(arena LIBRARIES cairn::systems)
bench_directory(types LIBRARIES cairn::history cairn::snapshot glm::glm-header-only)
add_subdirectory(compile)

if(TARGET cairn_cli)
  set(command $<TARGET_FILE:cairn_cli>)
  add_dependencies(bench_files cairn_cli)
else()
  find_program(command cairn)
endif()
if(TARGET bench_files)
  target_compile_definitions(bench_files PRIVATE CAIRN_COMMAND="${command}")
endif()

if(COMMAND cairn_test)
  cairn_test(benchmark_checks SOURCES checks.cpp harness/trial.cpp)
  target_include_directories(test_benchmark_checks PRIVATE .)
endif()
