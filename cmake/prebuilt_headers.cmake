# Makes Clang read the standard library and Boost.Test from header modules that are built once.
#
# Otherwise each module unit holds its own copy of the headers that it includes, and Clang spends
# most of a build merging those copies. The result cannot be installed, and does not notice a missing
# #include, so this is for sanitizer builds alone.

# Builds a module now, because scanning for imports needs it, and has everything later use it.
function(cairn_prebuild name)
  set(base ${PROJECT_BINARY_DIR}/headers/${name})
  list(TRANSFORM ARGN REPLACE ".+" "  header \"\\0\"\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" lines)
  file(CONFIGURE OUTPUT ${base}.modulemap CONTENT "module ${name} [system] {\n${lines}  export *\n}\n")
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  string(SHA1 recipe "${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CXX_FLAGS} ${lines}")
  if(NOT CAIRN_PREBUILT_${name} STREQUAL recipe)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=gnu++23 -w -DBOOST_TEST_DYN_LINK
                            -Xclang -emit-module -fmodule-name=${name} -x c++ -c ${base}.modulemap
                            -o ${base}.pcm
                    COMMAND_ERROR_IS_FATAL ANY)
    set(CAIRN_PREBUILT_${name} ${recipe} CACHE INTERNAL "")
  endif()
  set(CMAKE_CXX_FLAGS
      "${CMAKE_CXX_FLAGS} -fmodule-map-file=${base}.modulemap -fmodule-file=${name}=${base}.pcm"
      PARENT_SCOPE)
endfunction()

string(APPEND CMAKE_CXX_FLAGS " -pthread -fmodules -fno-implicit-modules -fno-implicit-module-maps")

find_path(CAIRN_STANDARD_HEADERS vector PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
          NO_DEFAULT_PATH REQUIRED)
file(GLOB headers LIST_DIRECTORIES false ${CAIRN_STANDARD_HEADERS}/*)
list(FILTER headers EXCLUDE REGEX "(\\.h|/(cassert|execution|regex|valarray|c?complex|ctgmath))$")
cairn_prebuild(standard ${headers})

find_file(CAIRN_BOOST_TEST_HEADER boost/test/unit_test.hpp REQUIRED)
cairn_prebuild(boost_test ${CAIRN_BOOST_TEST_HEADER})
