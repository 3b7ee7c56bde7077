# FetchContent, with Cairn as shared libraries in a project that sets C++20 and turns exceptions
# and RTTI off.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)
publish()

set(options ${strict} -fno-exceptions -fno-rtti)
configure(build ${fetch} -DBUILD_SHARED_LIBS=ON -DCMAKE_CXX_VISIBILITY_PRESET=hidden
          -DCMAKE_CXX_STANDARD=20 "-DOPTIONS=${options}")
run_game(build)
file(REMOVE_RECURSE ${work})
