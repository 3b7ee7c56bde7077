cairn_library(sqlite_driver INTERNAL DIRECTORIES driver)
target_link_libraries(cairn_sqlite_driver PUBLIC cairn_json SQLite3::SQLite3 PRIVATE Boost::headers)

cairn_library(sqlite DIRECTORIES mapping load save SOURCES sqlite.cppm database.cpp)
target_link_libraries(cairn_sqlite
  PUBLIC cairn::schema
  PRIVATE $<BUILD_LOCAL_INTERFACE:cairn_json> $<BUILD_LOCAL_INTERFACE:cairn_sqlite_driver>
          SQLite3::SQLite3 Boost::json Threads::Threads)
target_include_directories(cairn_sqlite SYSTEM PRIVATE
  $<BUILD_INTERFACE:${CAIRN_XXHASH_INCLUDE_DIR}>)
