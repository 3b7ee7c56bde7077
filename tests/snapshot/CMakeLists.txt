cairn_test(snapshot
  SOURCES
    corruption_test.cpp fault_injection_test.cpp format_test.cpp memory_use_test.cpp
    partial_save_test.cpp paths_test.cpp power_failure_test.cpp
  LIBRARIES cairn::snapshot cairn_test_allocations cairn_test_game cairn_test_snapshot_builder)
