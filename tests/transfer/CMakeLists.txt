cairn_test(prefabs SOURCES copy_rules_test.cpp prefabs_test.cpp
  LIBRARIES cairn_test_back_ends cairn_test_allocations cairn::history)
cairn_source_option(test_prefabs $<$<CONFIG:Release>:-O0>)
