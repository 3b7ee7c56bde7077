find_package(ftxui 6 CONFIG REQUIRED)

add_library(colony STATIC game.cpp rules.cpp screen.cpp)
target_sources(colony PRIVATE FILE_SET CXX_MODULES FILES
  components.cppm game.cppm panes.cppm routes.cppm rules.cppm)
target_include_directories(colony INTERFACE .)
target_link_libraries(colony
  PUBLIC ftxui::component
  PRIVATE cairn::history cairn::snapshot cairn::sqlite cairn::systems)
cairn_warnings(colony)
cairn_source_option(colony $<$<CONFIG:Release>:-O1>)

cairn_program(cairn_game SOURCES main.cpp LIBRARIES colony)
