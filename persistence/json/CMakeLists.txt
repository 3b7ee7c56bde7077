cairn_library(json INTERNAL DIRECTORIES .)
target_link_libraries(cairn_json PUBLIC cairn::schema PRIVATE Boost::json)
