find_package(Threads REQUIRED)
cairn_library(cairn SOURCES cairn.cppm DIRECTORIES base types storage query world)
target_link_libraries(cairn PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
cairn_add_parts(systems)
