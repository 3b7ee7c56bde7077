# Runs PROGRAM in an empty OUTPUT_DIRECTORY, and compares its output with the comment that follows
# "// Output:" in SOURCE.
file(READ ${SOURCE} source)
if(NOT source MATCHES "// Output:\n(.*)$")
  message(FATAL_ERROR "${SOURCE} does not end with an \"// Output:\" comment")
endif()
string(REGEX REPLACE "\n// ?" "\n" expected "\n${CMAKE_MATCH_1}")

file(REMOVE_RECURSE ${OUTPUT_DIRECTORY})
file(MAKE_DIRECTORY ${OUTPUT_DIRECTORY})
execute_process(COMMAND ${EMULATOR} ${PROGRAM} WORKING_DIRECTORY ${OUTPUT_DIRECTORY}
                OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(NOT "\n${output}" STREQUAL expected)
  message(FATAL_ERROR "Expected:${expected}\nPrinted:\n${output}")
endif()
