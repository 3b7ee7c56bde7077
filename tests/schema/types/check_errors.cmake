# Builds TARGET, and checks that its errors are exactly those that the comments in SOURCE list. One
# compiler run thus tests every cause, and shows that none is followed by further errors.
#   cmake -DBUILD=<directory> -DTARGET=<target> -DSOURCE=<file> -DCOMPILER=<id> -P check_errors.cmake
cmake_minimum_required(VERSION 4.4)

execute_process(COMMAND ${CMAKE_COMMAND} --build ${BUILD} --target ${TARGET}
                OUTPUT_VARIABLE output ERROR_VARIABLE output)
string(REGEX REPLACE "[][;]" "," text "${output}") # These would split or join list items.
string(REGEX MATCHALL "error: [^\n]*" errors "${text}")
file(STRINGS ${SOURCE} patterns REGEX "^// (Error|${COMPILER} error): ")
list(TRANSFORM patterns REPLACE "^// [A-Za-z ]*: (.*)" "cairn: cannot save .*\\1")

foreach(pattern IN LISTS patterns)
  set(matches ${errors})
  list(FILTER matches INCLUDE REGEX "${pattern}")
  list(LENGTH matches match_count)
  if(NOT match_count EQUAL 1)
    message(FATAL_ERROR "${output}\nExpected one error that matches ${pattern}, not ${match_count}")
  endif()
  list(REMOVE_ITEM errors "${matches}")
endforeach()
if(errors OR NOT patterns)
  message(FATAL_ERROR "${output}\nUnexpected errors: ${errors}")
endif()
