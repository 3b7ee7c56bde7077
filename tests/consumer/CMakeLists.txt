# Each script builds the project in project/ against Cairn by one route.
option(CAIRN_SLOW_TESTS "Add the tests that build Cairn again, as a consumer would" OFF)

function(consumer_test name)
  add_test(NAME consumer.${name} COMMAND ${CMAKE_COMMAND}
    -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}"
    "-DPREFIX_PATH=${CMAKE_PREFIX_PATH}" -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
  set_tests_properties(consumer.${name} PROPERTIES LABELS "consumer;${ARGN}" COST 10)
endfunction()

consumer_test(configuring)
consumer_test(installed)
consumer_test(cxx20)
if(CAIRN_SLOW_TESTS)
  consumer_test(archive slow)
  consumer_test(fetched slow)
endif()
