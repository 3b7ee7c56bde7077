add_executable(cairn_cli main.cpp)
cairn_find_units(units .)
list(FILTER units EXCLUDE REGEX "/cli/main\\.cpp$")
cairn_add_module(cairn_cli PRIVATE ${units})
target_link_libraries(cairn_cli PRIVATE
  cairn::snapshot cairn::sqlite cairn_json cairn_sqlite_driver Boost::json CLI11::CLI11
  indicators::indicators SQLite3::SQLite3 Threads::Threads)
set_target_properties(cairn_cli PROPERTIES OUTPUT_NAME cairn)
# Optimizing the argument parser would take as long as compiling the rest.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS CAIRN_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
cairn_warnings(cairn_cli)
cairn_install_program(cairn_cli)
