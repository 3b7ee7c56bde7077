cairn_test(history
  SOURCES checkpoint_test.cpp value_reuse_test.cpp transaction_test.cpp undo_test.cpp unsaved_state_test.cpp
  LIBRARIES cairn::history cairn::snapshot cairn::systems cairn_test_allocations cairn_test_game)

cairn_test_without_includes(history_no_includes cairn::history)
