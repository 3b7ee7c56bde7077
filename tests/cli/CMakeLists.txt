find_program(CAIRN_SQLITE_SHELL sqlite3 REQUIRED)

cairn_test(cli
  SOURCES
    commands_test.cpp convert_test.cpp csv_test.cpp csv_values_test.cpp demo_test.cpp diff_test.cpp
    enable_bits_and_links_test.cpp saved_game_fixture.cpp shell_fixture.cpp usage_test.cpp
  LIBRARIES cairn::snapshot cairn::sqlite)
target_compile_definitions(test_cli PRIVATE
  CAIRN_COMMAND="$<TARGET_FILE:cairn_cli>" CAIRN_DEMO="$<TARGET_FILE:cairn_demo>"
  CAIRN_VERSION="${PROJECT_VERSION}" SQLITE_SHELL="${CAIRN_SQLITE_SHELL}"
  SPREADSHEETS_MANUAL="${PROJECT_SOURCE_DIR}/docs/spreadsheets.md")
add_dependencies(test_cli cairn_cli cairn_demo)
