cairn_program(cairn_demo
  SOURCES main.cpp simulation.cpp sql.cpp
  LIBRARIES cairn::snapshot cairn::sqlite cairn::systems SQLite3::SQLite3)
target_sources(cairn_demo PRIVATE FILE_SET CXX_MODULES FILES simulation.cppm)
