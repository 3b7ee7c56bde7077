cairn_library(systems DIRECTORIES .)
target_link_libraries(cairn_systems
  PUBLIC cairn::cairn
  PRIVATE Threads::Threads $<BUILD_LOCAL_INTERFACE:Taskflow::Taskflow>)
