# A game that knows nothing of Cairn's checkout. The tests copy it elsewhere and build it there.
# It asks for a CMake from before modules, as many projects do.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES CXX)

set(PARTS "systems;history;snapshot;sqlite" CACHE STRING "The parts to link beside the core")
set(COMPONENTS "" CACHE STRING "The components to require of an installed Cairn")
set(GIT_URL "" CACHE STRING "Where to fetch Cairn from, in place of finding it")
set(OPTIONS "" CACHE STRING "Compiler options for everything in the project")
option(CEREAL "Save a type through its Cereal functions" OFF)

add_compile_options(${OPTIONS})
set(flags_before "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_BUILD_TYPE}")
enable_testing()

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(cairn GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(cairn)
elseif(COMPONENTS)
  find_package(cairn 0.1 REQUIRED COMPONENTS ${COMPONENTS})
else()
  find_package(cairn 0.1 REQUIRED)
endif()

if(NOT flags_before STREQUAL "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_BUILD_TYPE}")
  message(FATAL_ERROR "Cairn changed this project's settings")
endif()

add_executable(game)
target_sources(game PRIVATE FILE_SET CXX_MODULES FILES movement.cppm)
list(TRANSFORM PARTS PREPEND cairn:: OUTPUT_VARIABLE libraries)
target_link_libraries(game PRIVATE cairn::cairn ${libraries})
if(PARTS)
  target_sources(game PRIVATE saving.cpp)
  target_compile_definitions(game PRIVATE $<$<BOOL:${CEREAL}>:WITH_CEREAL>)
else()
  target_sources(game PRIVATE core.cpp)
endif()

target_compile_definitions(game PRIVATE $<$<STREQUAL:${CMAKE_CXX_STANDARD},20>:EXPECT_CXX20>)

file(GENERATE OUTPUT options.txt CONTENT "$<TARGET_PROPERTY:game,COMPILE_OPTIONS>")
