cairn_library(history DIRECTORIES .)
target_link_libraries(cairn_history PUBLIC cairn::schema)
