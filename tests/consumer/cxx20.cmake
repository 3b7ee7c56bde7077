# A project that sets C++20 stays C++20, and uses every part and a Cereal type.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)
install_and_move()

configure(build "${package}" -DCMAKE_CXX_STANDARD=20 -DCMAKE_CXX_EXTENSIONS=OFF -DCEREAL=ON
          "-DOPTIONS=${strict}")
run_game(build)
file(REMOVE_RECURSE ${work})
