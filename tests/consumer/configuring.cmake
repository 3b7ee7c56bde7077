# What each route makes of missing packages and unsupported tools. Nothing here is compiled.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)
install_and_move()
publish()

set(no_sqlite -DCMAKE_DISABLE_FIND_PACKAGE_SQLite3=ON)
set(install_sqlite "SQLite 3.40 or newer \\(libsqlite3-dev.*Install them")

foreach(route package fetch)
  configure(${route} "${${route}}" -DPARTS= ${no_packages})
  file(READ ${work}/${route}/options.txt options)
  expect("${options}" "^$")
  configure(${route} -DPARTS=history FAILS_WITH "links cairn::history.*Boost 1.85.*Cereal")

  configure(${route}-partial "${${route}}" "-DPARTS=systems;history;snapshot" ${no_sqlite})
  configure(${route}-partial -DPARTS=sqlite FAILS_WITH "links cairn::sqlite.*${install_sqlite}")
endforeach()

configure(package-partial -DCOMPONENTS=sqlite FAILS_WITH "sqlite is required.*${install_sqlite}")
configure(package-partial -DCOMPONENTS=sqlight FAILS_WITH "no such part.*snapshot, sqlite")
configure(package-partial -DCOMPONENTS=history -DPARTS=snapshot
          FAILS_WITH "Add snapshot to the COMPONENTS")
configure(fetch-partial -DCAIRN_PARTS=history -DPARTS=snapshot FAILS_WITH "Add snapshot to CAIRN_PARTS")

# A subproject adds no test, and builds only what is linked. The repository has no tests or
# examples, so nothing that configures from it can have used any.
run(${CMAKE_CTEST_COMMAND} --test-dir fetch --show-only)
expect("${output}" "Total Tests: 0")
configure(fetch-partial -DCAIRN_PARTS=auto -DPARTS=)
run(ninja -C fetch-partial -t commands all)
if(output MATCHES "persistence/")
  message(FATAL_ERROR "A user of the core would compile the other parts")
endif()

configure(alone SOURCE repository -DBUILD_TESTING=OFF ${no_sqlite} FAILS_WITH ${install_sqlite})
configure(alone SOURCE repository -DCAIRN_PARTS=auto)
expect("${output}" "parts: cairn, systems, history, snapshot, schema ")

configure(make "${package}" -G "Unix Makefiles" -DCMAKE_MAKE_PROGRAM=true
          FAILS_WITH "Install Ninja.*-G Ninja")
file(WRITE ${work}/old.cmake "set(CMAKE_CXX_COMPILER_VERSION 15.3)")
foreach(route package fetch)
  configure(${route} -DCMAKE_PROJECT_INCLUDE=${work}/old.cmake
            FAILS_WITH "need GCC 16, Clang 22 or newer, and .* 15.3. Install")
endforeach()
file(REMOVE_RECURSE ${work})
