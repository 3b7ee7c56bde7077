# cairn_test_module(<name> <library> <sources>...): the module <name>, for several tests to import.
function(cairn_test_module name library)
  add_library(cairn_test_${name} STATIC ${ARGN})
  target_sources(cairn_test_${name} PUBLIC FILE_SET CXX_MODULES FILES ${name}.cppm)
  target_link_libraries(cairn_test_${name} PUBLIC ${library})
  cairn_source_option(cairn_test_${name} $<$<CONFIG:Release>:-O1>)
  cairn_warnings(cairn_test_${name})
endfunction()

cairn_test_module(game cairn::schema game.cpp)
cairn_test_module(back_ends "cairn::snapshot;cairn::sqlite")
set(libraries cairn_test_back_ends cairn_test_game)

cairn_program(resume SOURCES resume.cpp LIBRARIES ${libraries})
cairn_test(persistence
  SOURCES round_trip_test.cpp load_errors_test.cpp $<$<BOOL:${UNIX}>:crash_recovery_test.cpp>
  LIBRARIES ${libraries} cairn_test_allocations)
set_property(SOURCE round_trip_test.cpp
  PROPERTY COMPILE_DEFINITIONS RESUME_PROGRAM="$<TARGET_FILE:resume>")
add_dependencies(test_persistence resume)

cairn_test(background SOURCES background_save_test.cpp LIBRARIES ${libraries} LABELS threads)

cairn_test(saved_state SOURCES enable_bits_test.cpp link_values_test.cpp
  LIBRARIES cairn_test_database_fixture cairn_test_snapshot_builder cairn::history)
cairn_source_option(test_saved_state $<$<CONFIG:Release>:-O0>)
set_property(SOURCE enable_bits_test.cpp PROPERTY COMPILE_DEFINITIONS
             REFERENCE_SAVES_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/schema/saves")
