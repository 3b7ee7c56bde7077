cairn_test(systems
  SOURCES calling_convention_test.cpp equivalence_test.cpp schedule_test.cpp selection_test.cpp
          threads_test.cpp vector_math.cpp
  LIBRARIES cairn::systems cairn::history cairn::snapshot
  LABELS threads)
# Users' loops are vectorized, so the test compares vectorized loops.
set_property(SOURCE equivalence_test.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# Only an optimized build inlines a function into the AVX2 loop.
set_property(SOURCE calling_convention_test.cpp vector_math.cpp
             APPEND PROPERTY COMPILE_OPTIONS -O2 -Wno-psabi)

cairn_test(systems_memory
  SOURCES memory_test.cpp
  LIBRARIES cairn::schema cairn::systems cairn_test_allocations)

if(NOT WIN32)
  cairn_test(reload SOURCES reload_test.cpp LIBRARIES cairn::systems ${CMAKE_DL_LIBS})
  set_target_properties(test_reload PROPERTIES ENABLE_EXPORTS ON)
  foreach(version 1 2)
    set(plugin test_reload_plugin_${version})
    add_library(${plugin} MODULE reload_plugin.cpp)
    target_link_libraries(${plugin} PRIVATE cairn::systems)
    target_include_directories(${plugin} PRIVATE ..)
    set_target_properties(${plugin} PROPERTIES
      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    cairn_source_option(${plugin} -DPLUGIN_VERSION=${version})
    cairn_source_option(${plugin} $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    cairn_warnings(${plugin})
    add_dependencies(test_reload ${plugin})
  endforeach()
  set_property(SOURCE reload_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS
               FIRST_PLUGIN="$<TARGET_FILE:test_reload_plugin_1>"
               SECOND_PLUGIN="$<TARGET_FILE:test_reload_plugin_2>")
  # A static Cairn is linked into the plug-ins too, and the program's copy overrides theirs.
  set_property(TEST reload PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_odr_violation=0)
endif()

cairn_test_without_includes(systems_no_includes cairn::systems)

function(add_misuse_test name message)
  cairn_compile_error(${name} SOURCE misuse.cpp LIBRARIES cairn::systems MESSAGE "${message}")
endfunction()
add_misuse_test(pure_world "a pure system cannot take World&")
add_misuse_test(pure_commands "a pure system cannot take World&, Commands&")
add_misuse_test(pure_mutable_resource "or a mutable Res")
add_misuse_test(pure_mutable_function "it cannot be mutable")
add_misuse_test(pure_without_rows "to run once, use add")
add_misuse_test(pure_takes_twice "a pure system takes a component twice")
add_misuse_test(generic_without_query "declare its parameter types")
add_misuse_test(system_outside_query "parameters do not fit the query")
add_misuse_test(mutable_parent "write Parent<const T>")
