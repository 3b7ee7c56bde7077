cairn_test(schema_types SOURCES game_types_test.cpp tree_migration_test.cpp
  LIBRARIES cairn_test_back_ends cairn::history glm::glm-header-only SQLite3::SQLite3)
cairn_source_option(test_schema_types $<$<CONFIG:Release>:-O0>)

# These options belong to the target, so that CMake compiles the imported interfaces with them too.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  cairn_test(schema_reflection SOURCES reflection_test.cpp LIBRARIES cairn::snapshot)
  target_compile_features(test_schema_reflection PRIVATE cxx_std_26)
  target_compile_options(test_schema_reflection PRIVATE -freflection)
  cairn_source_option(test_schema_reflection $<$<CONFIG:Release>:-O0>)
endif()

add_library(misuse_unsavable_types OBJECT EXCLUDE_FROM_ALL misuse.cpp)
target_link_libraries(misuse_unsavable_types PRIVATE cairn::schema glm::glm-header-only)
set_target_properties(misuse_unsavable_types PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
cairn_warnings(misuse_unsavable_types)
cairn_source_option(misuse_unsavable_types $<$<CXX_COMPILER_ID:Clang>:-ferror-limit=0>)
add_test(NAME misuse.unsavable_types COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DTARGET=misuse_unsavable_types -DCOMPILER=${CMAKE_CXX_COMPILER_ID}
  -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/check_errors.cmake)
set_tests_properties(misuse.unsavable_types PROPERTIES RESOURCE_LOCK build_directory LABELS misuse)
