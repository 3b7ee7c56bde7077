add_library(test_plugin SHARED plugin.cpp)
target_link_libraries(test_plugin PRIVATE cairn::cairn)
target_include_directories(test_plugin PRIVATE ..)
set_target_properties(test_plugin PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
cairn_warnings(test_plugin)

cairn_test(storage
  SOURCES chunk_test.cpp component_test.cpp entity_test.cpp failure_test.cpp growth_test.cpp
          name_collision_test.cpp user_module.cpp
  LIBRARIES cairn::cairn cairn_test_allocations test_plugin)
target_sources(test_storage PRIVATE FILE_SET CXX_MODULES FILES name_collision.cppm user_module.cppm)
# The program and the plug-in each hold a copy of Cairn, on purpose.
set_property(TEST storage PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_odr_violation=0)
