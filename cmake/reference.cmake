# The target cairn_reference, which turns the /// comments of the interface into reference/*.html.
find_package(Doxygen 1.9.8 QUIET)
if(NOT DOXYGEN_FOUND)
  add_custom_target(cairn_reference VERBATIM
    COMMAND ${CMAKE_COMMAND} -E echo "Install Doxygen 1.9.8 or newer, and configure again."
    COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

block()
  set(interfaces "")
  foreach(part IN LISTS cairn_parts)
    if(TARGET cairn::${part})
      get_property(modules TARGET cairn::${part} PROPERTY CAIRN_INTERFACE_UNITS)
      foreach(module IN LISTS modules)
        # Doxygen would also show what a partition does not export.
        file(STRINGS ${module} exports REGEX "^export ")
        list(FILTER exports EXCLUDE REGEX "export import|export module [a-z.]+:|::detail|::stored")
        if(exports)
          list(APPEND interfaces ${module})
        endif()
      endforeach()
    endif()
  endforeach()

  set(DOXYGEN_PROJECT_NAME Cairn)
  set(DOXYGEN_HTML_OUTPUT reference)
  set(DOXYGEN_EXCLUDE_SYMBOLS detail stored bridge std cereal)
  set(DOXYGEN_STRIP_FROM_PATH ${PROJECT_SOURCE_DIR})
  foreach(setting EXTRACT_ALL JAVADOC_AUTOBRIEF QUIET GENERATE_TREEVIEW HIDE_FRIEND_COMPOUNDS
                  HIDE_SCOPE_NAMES HIDE_UNDOC_RELATIONS)
    set(DOXYGEN_${setting} YES)
  endforeach()
  foreach(setting HAVE_DOT CLASS_GRAPH SHOW_FILES SHOW_USED_FILES SHOW_HEADERFILE VERBATIM_HEADERS
                  SORT_MEMBER_DOCS)
    set(DOXYGEN_${setting} NO)
  endforeach()
  doxygen_add_docs(cairn_reference ${interfaces} ${PROJECT_SOURCE_DIR}/docs/reference.dox)
endblock()
