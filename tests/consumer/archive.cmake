# The CPack archive: a game that asks for C++20 and has a Cereal type,
# and then the core with every other package hidden.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

run(${CMAKE_CPACK_COMMAND} --config ${BUILD}/CPackConfig.cmake -B packed)
file(GLOB archive ${work}/packed/cairn-*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work}/unpacked)
file(REMOVE_RECURSE ${work}/packed)
file(GLOB prefix ${work}/unpacked/cairn-*)

configure(build -Dcairn_ROOT=${prefix} -DCMAKE_CXX_STANDARD=20 -DCEREAL=ON "-DOPTIONS=${strict}"
          "-DCOMPONENTS=systems;history;snapshot;sqlite")
run_game(build)
check_command(${prefix})

configure(core -Dcairn_DIR=${prefix}/${LIBDIR}/cmake/cairn -DPARTS= ${no_packages})
run_game(core CORE)
file(REMOVE_RECURSE ${work})
