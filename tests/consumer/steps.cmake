# What the consumer tests are made of. Each test is a script that works in a directory of its own,
# outside the checkout, and removes that directory if it passes.
cmake_minimum_required(VERSION 4.4)

foreach(temporary "$ENV{TMPDIR}" "$ENV{TEMP}" /tmp)
  if(IS_DIRECTORY "${temporary}")
    string(MD5 key "${BUILD}${CMAKE_SCRIPT_MODE_FILE}")
    string(SUBSTRING ${key} 0 8 key)
    file(TO_CMAKE_PATH "${temporary}/cairn-consumer-${key}" work)
    break()
  endif()
endforeach()
file(REMOVE_RECURSE ${work})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/project DESTINATION ${work})

set(strict -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast
           -Wcast-qual -Wdouble-promotion -Wnon-virtual-dtor -Woverloaded-virtual -Wundef
           -Wimplicit-fallthrough -Wzero-as-null-pointer-constant -Wextra-semi -Werror)

# Arguments for CMake that hide every installed package, header and library from it.
set(no_packages -DCMAKE_FIND_ROOT_PATH=${work}/nothing -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY
                -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY)

# run(<command>...): stops the test unless the command succeeds, and sets `output`.
function(run)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "")
  execute_process(COMMAND ${arg_UNPARSED_ARGUMENTS} WORKING_DIRECTORY ${work}
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    message(NOTICE "${output}")
    message(FATAL_ERROR "Failed (${status}) in ${work}: ${ARGV}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect text pattern)
  string(REGEX REPLACE "[ \r\n]+" " " text "${text}")
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "Expected \"${pattern}\" in: ${text}")
  endif()
endfunction()

# configure(<build directory> [SOURCE <directory>] [FAILS_WITH <regex>] <arguments for CMake>...)
function(configure directory)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;FAILS_WITH" "")
  if(NOT arg_SOURCE)
    set(arg_SOURCE project)
  endif()
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${arg_SOURCE} -B ${directory} -G Ninja
            -DCMAKE_CXX_COMPILER=${COMPILER} "-DCMAKE_PREFIX_PATH=${PREFIX_PATH}"
            "-DCMAKE_CXX_FLAGS=${FLAGS}" ${arg_UNPARSED_ARGUMENTS}
    WORKING_DIRECTORY ${work} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(arg_FAILS_WITH)
    expect("${output}" "CMake Error.*${arg_FAILS_WITH}")
  elseif(NOT status EQUAL 0 OR output MATCHES "CMake Warning")
    message(FATAL_ERROR "Configuring in ${work}/${directory} gave:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# run_game(<build directory> [CORE]): builds the game, runs it, and checks what it prints.
function(run_game directory)
  run(${CMAKE_COMMAND} --build ${directory} --parallel 2)
  run(${work}/${directory}/game)
  if(ARGN STREQUAL "CORE")
    expect("${output}" "^simulated 1000 6 $")
  else()
    expect("${output}"
           "^simulated 1000 6 7 snapshot 1000 6 7 database 1000 6 7 restored 1000 3 7 $")
  endif()
endfunction()

# Installs the Cairn under test, then moves it, and sets `package` to the argument that finds it.
function(install_and_move)
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/first)
  file(RENAME ${work}/first "${work}/moved prefix")
  set(package "-Dcairn_DIR=${work}/moved prefix/${LIBDIR}/cmake/cairn" PARENT_SCOPE)
endfunction()

# Commits the sources under test to a new repository, and sets `fetch` to the argument that
# fetches it.
function(publish)
  file(COPY ${SOURCE}/CMakeLists.txt ${SOURCE}/cmake ${SOURCE}/modules ${SOURCE}/persistence
       DESTINATION ${work}/repository)
  set(git git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false)
  run(${git} init --initial-branch main)
  run(${git} add --all)
  run(${git} commit --message "The sources under test")
  set(fetch -DGIT_URL=file://${work}/repository PARENT_SCOPE)
endfunction()

# Checks that an installed command reads the game's save, with no variable in its environment.
function(check_command prefix)
  run(env -i "${prefix}/bin/cairn" info world.db)
  expect("${output}" "Velocity")
endfunction()
