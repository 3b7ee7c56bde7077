cairn_test(model
  SOURCES comparison.cpp components.cpp copy_operations.cpp driver.cpp entity_operations.cpp
          link_operations.cpp model.cpp model_links.cpp model_test.cpp nesting_operations.cpp
          persistence_operations.cpp
  LIBRARIES cairn::history cairn::snapshot cairn::sqlite cairn::systems)
cairn_source_option(test_model $<$<CONFIG:Release>:-O0>)
