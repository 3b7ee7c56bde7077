# Checks the targets of a project that uses Cairn. The installed package uses this file too.

# Records why cairn::<part> does not exist. The reason is reported only if a target links it.
function(cairn_exclude_part part reason)
  set_property(GLOBAL PROPERTY "cairn::${part} exclusion reason" "${reason}")
endfunction()

function(cairn_check_directory directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(link_libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(interface_libraries TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    string(REGEX MATCHALL "cairn::[a-z]+" parts "${link_libraries};${interface_libraries}")
    foreach(part IN LISTS parts)
      get_property(reason GLOBAL PROPERTY "${part} exclusion reason")
      if(reason)
        message(FATAL_ERROR "The target \"${target}\" links ${part}.\n${reason}")
      endif()
    endforeach()
    # If a project asks for a CMake older than 3.28, nothing looks for imports in its sources, and
    # the compiler says only that it cannot find the module.
    get_property(is_scan_set TARGET ${target} PROPERTY CXX_SCAN_FOR_MODULES SET)
    if(link_libraries MATCHES "cairn::" AND NOT is_scan_set)
      set_property(TARGET ${target} PROPERTY CXX_SCAN_FOR_MODULES ON)
    endif()
  endforeach()
  get_property(directories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS directories)
    cairn_check_directory("${child}")
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cairn_check_directory "${CMAKE_SOURCE_DIR}")
