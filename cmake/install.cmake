# Install rules, the package that find_package(cairn) reads, and the CPack archive.
include(CMakePackageConfigHelpers)
if(CAIRN_INSTALL)
  include(GNUInstallDirs)
endif()
set(cairn_package ${CMAKE_INSTALL_LIBDIR}/cmake/cairn)

# Installs a target's binary so that it finds Cairn's shared libraries wherever the prefix is moved
# to, and other libraries where they were when it was linked.
function(cairn_set_install_rpath target directory)
  file(RELATIVE_PATH libraries ${directory} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${target} APPEND PROPERTY
               INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${libraries}")
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Each part has a file of targets of its own, which is read only if its dependencies are found.
# Called from any directory but the target's, this would export the paths of the checkout.
function(cairn_install_library target part)
  cairn_set_install_rpath(${target} ${CMAKE_INSTALL_FULL_LIBDIR})
  install(TARGETS ${target} EXPORT cairn-${part}-targets
          FILE_SET CXX_MODULES DESTINATION ${CMAKE_INSTALL_DATADIR}/cairn/modules/${part}
          FILE_SET HEADERS)
  if(CAIRN_UNITY_BUILD)
    # The installed interface must not refer to the checkout through its #line directives.
    install(CODE "
      set(path \"${CMAKE_INSTALL_DATADIR}/cairn/modules/${part}/${target}.cppm\")
      cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
      file(READ \"\$ENV{DESTDIR}\${path}\" text)
      string(REGEX REPLACE \"#line [0-9]+ [^\\n]*\" \"\" text \"\${text}\")
      file(WRITE \"\$ENV{DESTDIR}\${path}\" \"\${text}\")")
  endif()
  install(EXPORT cairn-${part}-targets NAMESPACE cairn:: DESTINATION ${cairn_package}
          CXX_MODULES_DIRECTORY ${part})
endfunction()

function(cairn_install_program target)
  if(CAIRN_INSTALL)
    cairn_set_install_rpath(${target} ${CMAKE_INSTALL_FULL_BINDIR})
    install(TARGETS ${target})
  endif()
endfunction()

if(NOT CAIRN_INSTALL)
  return()
endif()

configure_file(cmake/cairn-config.cmake.in package/cairn-config.cmake @ONLY)
write_basic_package_version_file(package/cairn-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/package/cairn-config.cmake
  ${PROJECT_BINARY_DIR}/package/cairn-config-version.cmake
  cmake/consumers.cmake cmake/dependencies.cmake cmake/toolchain.cmake
  DESTINATION ${cairn_package})

if(PROJECT_IS_TOP_LEVEL)
  # Cairn should be used with the compiler that built it, so the archive's name says which did.
  string(REPLACE GNU GCC compiler ${CMAKE_CXX_COMPILER_ID})
  string(REGEX MATCH "^[0-9]+" major ${CMAKE_CXX_COMPILER_VERSION})
  string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}-${compiler}${major}" CPACK_SYSTEM_NAME)
  if(WIN32)
    set(CPACK_GENERATOR ZIP)
  else()
    set(CPACK_GENERATOR TGZ)
  endif()
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.(git|pixi|cache)/" "^${PROJECT_SOURCE_DIR}/build/" "/pixi\\.lock$")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
