cairn_test(game SOURCES game_test.cpp LIBRARIES colony SQLite3::SQLite3)

add_test(NAME game.without_terminal COMMAND cairn_game ${CMAKE_CURRENT_BINARY_DIR}/saves)
set_tests_properties(game.without_terminal PROPERTIES PASS_REGULAR_EXPRESSION "tick 150.*Archetypes")
