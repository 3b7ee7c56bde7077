add_library(cairn_test_disk STATIC vfs_shim.cpp)
target_link_libraries(cairn_test_disk PUBLIC SQLite3::SQLite3)
target_compile_features(cairn_test_disk PUBLIC cxx_std_23)
cairn_warnings(cairn_test_disk)

add_library(cairn_test_database_fixture OBJECT database_fixture.cpp)
target_link_libraries(cairn_test_database_fixture
  PUBLIC cairn::sqlite cairn::snapshot SQLite3::SQLite3 Boost::headers)
target_include_directories(cairn_test_database_fixture PUBLIC ${PROJECT_SOURCE_DIR}/tests)
cairn_source_option(cairn_test_database_fixture $<$<CONFIG:Release>:-O0>)
cairn_warnings(cairn_test_database_fixture)

cairn_test(sqlite
  SOURCES autosave_test.cpp edits_test.cpp invalid_files_test.cpp layout_test.cpp patches_test.cpp
          row_changes_test.cpp sections_test.cpp user_objects_test.cpp values_test.cpp
  LIBRARIES cairn_test_database_fixture)
set_property(SOURCE sections_test.cpp
  PROPERTY COMPILE_DEFINITIONS FORMAT_1_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/schema/saves")
cairn_test(sqlite_faults SOURCES fault_injection_test.cpp
  LIBRARIES cairn_test_database_fixture cairn_test_allocations cairn_test_disk)
set_tests_properties(sqlite_faults PROPERTIES COST 10) # The longest, so it starts first.
cairn_test(sqlite_files
  SOURCES environment_test.cpp external_writes_test.cpp shared_keys_test.cpp
          $<$<BOOL:${UNIX}>:file_safety_test.cpp>
  LIBRARIES cairn_test_database_fixture cairn_test_disk)
set_property(SOURCE external_writes_test.cpp PROPERTY COMPILE_DEFINITIONS
             FORMAT_1_DATABASE="${PROJECT_SOURCE_DIR}/tests/schema/saves/gcc.db")
cairn_test(sqlite_threads SOURCES threads_test.cpp
  LIBRARIES cairn_test_database_fixture LABELS threads)

# These tests spend their time in SQLite, so optimizing them would only slow the build.
foreach(test sqlite sqlite_faults sqlite_files sqlite_threads)
  cairn_source_option(test_${test} $<$<CONFIG:Release>:-O0>)
endforeach()

if(UNIX)
  find_program(CAIRN_SQLITE_SHELL sqlite3 REQUIRED DOC "The shell that tests edit saves with")
  set(CAIRN_EXTRA_SQLITE_SHELLS "" CACHE STRING "A list of more sqlite3 shells, such as older ones")
  cairn_test(sqlite_shell SOURCES shell_test.cpp LIBRARIES cairn_test_database_fixture)
  target_compile_definitions(test_sqlite_shell PRIVATE
    SHELL_PATH="${CAIRN_SQLITE_SHELL}" MANUAL_PATH="${PROJECT_SOURCE_DIR}/docs/editing.md")
  foreach(shell IN LISTS CAIRN_EXTRA_SQLITE_SHELLS)
    string(MAKE_C_IDENTIFIER ${shell} name)
    add_test(NAME sqlite_shell.${name} COMMAND test_sqlite_shell -- ${shell})
  endforeach()
  cairn_source_option(test_sqlite_shell $<$<CONFIG:Release>:-O0>)
endif()
