find_package(Boost 1.85 CONFIG REQUIRED COMPONENTS unit_test_framework)
find_package(Threads REQUIRED)

add_library(cairn_test_main OBJECT ${PROJECT_SOURCE_DIR}/tests/support/main.cpp)
target_link_libraries(cairn_test_main PUBLIC Boost::unit_test_framework Threads::Threads)
target_include_directories(cairn_test_main PUBLIC ${PROJECT_SOURCE_DIR}/tests)

# cairn_program(<target> SOURCES <files> LIBRARIES <targets>)
function(cairn_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  cairn_warnings(${target})
endfunction()

# cairn_test(<name> SOURCES <files> LIBRARIES <targets> [LABELS <labels>])
# Builds the Boost.Test program test_<name>. Those labelled "threads" also run under TSan.
function(cairn_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  cairn_program(test_${name} SOURCES ${arg_SOURCES} LIBRARIES cairn_test_main ${arg_LIBRARIES})
  # Optimizing the cases themselves would take most of the build's time, and test nothing more.
  cairn_source_option(test_${name} $<$<CONFIG:Release>:-O1>)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
  if("threads" IN_LIST arg_LABELS)
    add_dependencies(thread_tests test_${name})
  endif()
endfunction()
add_custom_target(thread_tests)

# cairn_test_without_includes(<name> <library>)
# Builds and runs no_includes.cpp, which only imports.
function(cairn_test_without_includes name library)
  cairn_program(test_${name} SOURCES no_includes.cpp LIBRARIES ${library})
  if(CAIRN_PREBUILT_HEADERS)
    cairn_source_option(test_${name} --include=version) # No import makes a header module visible.
  endif()
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# cairn_compile_error(<name> SOURCE <file> LIBRARIES <targets> MESSAGE <regex>)
# Checks that the file, built with the macro <NAME> defined, fails with that message.
function(cairn_compile_error name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;MESSAGE" "LIBRARIES")
  string(TOUPPER ${name} macro)
  add_library(misuse_${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCE})
  target_link_libraries(misuse_${name} PRIVATE ${arg_LIBRARIES})
  cairn_warnings(misuse_${name})
  set_source_files_properties(${arg_SOURCE} PROPERTIES
    COMPILE_DEFINITIONS "$<TARGET_PROPERTY:CAIRN_MISUSE>")
  set_target_properties(misuse_${name} PROPERTIES CAIRN_MISUSE ${macro} EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME misuse.${name}
           COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target misuse_${name})
  set_tests_properties(misuse.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "error[^\n]*${arg_MESSAGE}" RESOURCE_LOCK build_directory LABELS misuse)
endfunction()

# cairn_example(<name> <library>...)
# Builds <name>.cpp, and checks that it prints what follows "// Output:" at the end of that file.
function(cairn_example name)
  cairn_program(example_${name} SOURCES ${name}.cpp LIBRARIES ${ARGN})
  cairn_source_option(example_${name} $<$<CONFIG:Release>:-O1>)
  add_test(NAME example.${name} COMMAND ${CMAKE_COMMAND}
    -DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}
    -DPROGRAM=$<TARGET_FILE:example_${name}> -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp
    -DOUTPUT_DIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/${name}.files
    -P ${PROJECT_SOURCE_DIR}/cmake/check_output.cmake)
endfunction()
