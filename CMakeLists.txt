cmake_minimum_required(VERSION 4.4)
project(cairn VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "An entity store with exact, crash-safe, editable saves")

include(cmake/toolchain.cmake)
cairn_check_toolchain(error)
if(error)
  message(FATAL_ERROR "${error}")
endif()

# Cairn's own sources are C++23. Each importer compiles the interfaces with its own standard.
if(NOT CMAKE_CXX_STANDARD MATCHES "^2[3-9]$")
  set(CMAKE_CXX_STANDARD 23)
endif()
set(CMAKE_CXX_STANDARD_REQUIRED ON)

option(CAIRN_WERROR "Treat warnings in Cairn's own code as errors" OFF)
option(CAIRN_UNITY_BUILD "Compile each module as one interface unit and one implementation unit" ON)
if(NOT CAIRN_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "CAIRN_UNITY_BUILD=OFF needs Clang: GCC 16 cannot read back several of Cairn's "
                      "internal partitions when it compiles them separately.")
endif()
option(CAIRN_INSTALL "Add Cairn's install rules" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  option(CAIRN_PREBUILT_HEADERS "Have Clang parse the standard library once" OFF)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE Release)
  endif()
endif()

if(CAIRN_PREBUILT_HEADERS)
  include(cmake/prebuilt_headers.cmake)
endif()
include(cmake/consumers.cmake)
include(cmake/dependencies.cmake)
include(cmake/parts.cmake)
include(cmake/install.cmake)
include(cmake/targets.cmake)

add_subdirectory(modules)
add_subdirectory(persistence)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/reference.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  include(cmake/testing.cmake)
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
