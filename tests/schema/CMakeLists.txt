find_package(glm CONFIG REQUIRED)

add_library(cairn_test_sample_world STATIC sample_world.cpp)
target_link_libraries(cairn_test_sample_world PUBLIC cairn::schema)
target_include_directories(cairn_test_sample_world PUBLIC ${PROJECT_SOURCE_DIR}/tests)
cairn_source_option(cairn_test_sample_world $<$<CONFIG:Release>:-O0>)
cairn_warnings(cairn_test_sample_world)

cairn_test(schema
  SOURCES cereal_test.cpp clone_merge_test.cpp field_types_test.cpp loader_test.cpp
          random_worlds_test.cpp rule_validation_test.cpp type_changes_test.cpp
          unknown_types_test.cpp upgrades_test.cpp
  LIBRARIES cairn_test_back_ends cairn_test_sample_world cairn_test_allocations
            glm::glm-header-only)
set_property(SOURCE random_worlds_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS
             REFERENCE_SAVES_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/saves")

cairn_test(schema_exactness SOURCES cereal_idioms_test.cpp container_order_test.cpp enums_test.cpp
  LIBRARIES cairn_test_back_ends cairn::history)
cairn_source_option(test_schema_exactness $<$<CONFIG:Release>:-O0>)

cairn_test(schema_threads SOURCES threads_test.cpp LIBRARIES cairn_test_sample_world LABELS threads)

# When a format gains a version, add the output of this program to saves/. Delete nothing there.
cairn_program(write_save SOURCES write_save.cpp
  LIBRARIES cairn_test_back_ends cairn_test_sample_world)

add_subdirectory(types)
