cairn_library(snapshot DIRECTORIES .)
target_link_libraries(cairn_snapshot PUBLIC cairn::schema PRIVATE zstd::libzstd)
target_include_directories(cairn_snapshot SYSTEM PRIVATE
  $<BUILD_INTERFACE:${CAIRN_XXHASH_INCLUDE_DIR}>)
