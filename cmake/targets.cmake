include(${CMAKE_CURRENT_LIST_DIR}/module_units.cmake)

# Turns on the warnings that all of Cairn's own code is held to. They never reach a consumer.
function(cairn_warnings target)
  if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${CAIRN_WERROR}>:-Werror>
                 $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>) # Boost.Test uses __COUNTER__.
    target_compile_options(${target} PRIVATE "$<BUILD_LOCAL_INTERFACE:${warnings}>")
  endif()
endfunction()

# Compiles the sources that a target has so far with an option. Given to the target itself, the
# option would make CMake compile another copy of every module interface that the target imports.
function(cairn_source_option target option)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  get_property(sets TARGET ${target} PROPERTY CXX_MODULE_SETS)
  foreach(set IN LISTS sets)
    get_property(modules TARGET ${target} PROPERTY CXX_MODULE_SET_${set})
    list(APPEND sources ${modules})
  endforeach()
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS
               "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:${option}>")
endfunction()

# Overrides the global flags of a parent project that a Cairn library cannot be built with.
function(cairn_configure_subproject target)
  set_target_properties(${target} PROPERTIES SYSTEM ON UNITY_BUILD OFF COMPILE_WARNING_AS_ERROR OFF)
  if(NOT CAIRN_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  # Only the interface does without exceptions and RTTI. Saves are exact only without fast math.
  if(NOT MSVC)
    set(flags "")
    get_directory_property(inherited COMPILE_OPTIONS)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
    string(APPEND inherited " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}")
    if(inherited MATCHES "-fno-exceptions|-fno-rtti")
      list(APPEND flags -fexceptions -frtti)
    endif()
    if(inherited MATCHES "-Ofast|-ffast-math|-ffinite-math-only")
      list(APPEND flags -fno-fast-math)
    endif()
    target_compile_options(${target} PRIVATE ${flags})
    cairn_source_option(${target} -w)
  endif()
endfunction()

# cairn_add_module(<target> <PUBLIC or PRIVATE> <units>...)
# Adds the units of one module to a target: concatenated if CAIRN_UNITY_BUILD is on, else one by one.
function(cairn_add_module target scope)
  cairn_classify_units(${ARGN})
  set_target_properties(${target} PROPERTIES CAIRN_INTERFACE_UNITS "${interface_units}")
  if(CAIRN_UNITY_BUILD)
    set(directory ${CMAKE_CURRENT_BINARY_DIR}/unity)
    set(output ${directory}/${target})
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/unity.cmake)
    file(GENERATE OUTPUT ${output}.units CONTENT "${ARGN}")
    add_custom_command(OUTPUT ${output}.cppm ${output}.cpp
      COMMAND ${CMAKE_COMMAND} -DUNIT_LIST=${output}.units -DOUTPUT=${output} -P ${script}
      DEPENDS ${ARGN} ${output}.units ${script} DEPENDS_EXPLICIT_ONLY VERBATIM)
    target_sources(${target} PRIVATE ${output}.cpp
      ${scope} FILE_SET CXX_MODULES BASE_DIRS ${directory} FILES ${output}.cppm)
    # GCC takes the text after a #line for a header, whose classes may not have internal members.
    # Its default budget for inlining runs out in a unit this large, before it reaches hot callees.
    set_property(SOURCE ${output}.cpp PROPERTY COMPILE_OPTIONS
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;--param=inline-unit-growth=100>")
  else()
    target_sources(${target} PRIVATE ${implementation_units}
      ${scope} FILE_SET CXX_MODULES BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${interface_units}
      PRIVATE FILE_SET internal TYPE CXX_MODULES BASE_DIRS ${PROJECT_SOURCE_DIR}
              FILES ${internal_units})
  endif()
endfunction()

# cairn_library(<name> [INTERNAL] DIRECTORIES <directories> [SOURCES <units outside those>])
# Defines the library cairn::<name>, whose target in this build is cairn_<name>. An INTERNAL library
# is not installed: its objects become part of the library that links it.
function(cairn_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL" "" "DIRECTORIES;SOURCES")
  set(target cairn_${name})
  if(name STREQUAL "cairn")
    set(target cairn)
  endif()
  if(arg_INTERNAL)
    add_library(${target} OBJECT)
  else()
    add_library(${target})
    add_library(cairn::${name} ALIAS ${target})
  endif()
  cairn_find_units(units ${arg_DIRECTORIES})
  foreach(unit IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH unit NORMALIZE)
    list(APPEND units ${unit})
  endforeach()
  cairn_add_module(${target} PUBLIC ${units})
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES ON
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    WINDOWS_EXPORT_ALL_SYMBOLS ON)
  # Inline code in the interface calls into the library, so a shared one exports everything.
  set_property(TARGET ${target} PROPERTY CXX_VISIBILITY_PRESET)
  # Without this, position-independent code on GCC may not inline one Cairn function in another.
  cairn_source_option(${target} $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  cairn_warnings(${target})
  if(NOT PROJECT_IS_TOP_LEVEL)
    cairn_configure_subproject(${target})
  endif()
  if(CAIRN_INSTALL AND NOT arg_INTERNAL)
    # At the end of the directory, when the target has all of its files.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL cairn_install_library ${target} ${name})")
  endif()
endfunction()
