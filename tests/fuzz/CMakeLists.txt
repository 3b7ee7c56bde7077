cairn_test_module(snapshot_builder cairn::schema snapshot_builder.cpp)
target_include_directories(cairn_test_snapshot_builder
  SYSTEM PRIVATE ${CAIRN_XXHASH_INCLUDE_DIR})

add_library(cairn_test_sample_types STATIC sample_types.cpp)
target_include_directories(cairn_test_sample_types PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cairn_test_sample_types PUBLIC cairn::snapshot)
cairn_source_option(cairn_test_sample_types $<$<CONFIG:Release>:-O0>)
cairn_warnings(cairn_test_sample_types)

# cairn_fuzzer(<name> <library>...)
# Builds the test that replays corpus/<name>, and in the fuzz preset the fuzzer fuzz_<name>.
function(cairn_fuzzer name)
  cairn_test(${name}_corpus SOURCES ${name}_replay_test.cpp ${name}_target.cpp LIBRARIES ${ARGN})
  set_property(SOURCE ${name}_replay_test.cpp
    PROPERTY COMPILE_DEFINITIONS CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name}")
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    cairn_program(fuzz_${name} SOURCES ${name}_target.cpp LIBRARIES ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

cairn_fuzzer(snapshot cairn_test_snapshot_builder cairn_test_sample_types)
cairn_fuzzer(database cairn::sqlite cairn_test_disk cairn_test_sample_types)
