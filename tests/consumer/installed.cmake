# find_package on a moved prefix: C++26 without exceptions or RTTI, under strict warnings.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)
install_and_move()

file(GLOB_RECURSE files "${work}/moved prefix/*.cmake")
foreach(file IN LISTS files)
  file(READ "${file}" text)
  foreach(directory ${SOURCE} ${BUILD} ${work}/first)
    string(FIND "${text}" "${directory}" position)
    if(position GREATER -1)
      message(FATAL_ERROR "${file} mentions ${directory}")
    endif()
  endforeach()
endforeach()

set(options ${strict} -fno-exceptions -fno-rtti)
configure(build "${package}" -DCMAKE_CXX_STANDARD=26 -DCMAKE_CXX_EXTENSIONS=OFF
          "-DOPTIONS=${options}")
run_game(build)
check_command("${work}/moved prefix")
file(REMOVE_RECURSE ${work})
