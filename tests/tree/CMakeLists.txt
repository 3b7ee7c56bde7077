# Checks of the tree itself, which compile nothing.
foreach(check code_blocks imports)
  add_test(NAME tree.${check} COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
           -P ${CMAKE_CURRENT_SOURCE_DIR}/${check}.cmake)
endforeach()
