add_library(cairn_test_allocations OBJECT support/allocations.cpp)
target_link_libraries(cairn_test_allocations PRIVATE cairn_test_main)

if(UNIX)
  add_subdirectory(benchmarks)
endif()
add_subdirectory(query)
add_subdirectory(storage)
add_subdirectory(world)
