cairn_test(query
  SOURCES changed_test.cpp enable_test.cpp links_test.cpp order_test.cpp query_test.cpp
          threads_test.cpp
  LIBRARIES cairn::cairn
  LABELS threads)
