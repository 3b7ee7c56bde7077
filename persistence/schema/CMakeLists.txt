cairn_library(schema SOURCES ../schema_module.cppm DIRECTORIES ../io ../format . ../transfer)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/*.hpp)
target_sources(cairn_schema PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})

# Cereal's registries are shared by every thread that saves or loads.
target_compile_definitions(cairn_schema PUBLIC CEREAL_THREAD_SAFE=1)
target_link_libraries(cairn_schema PUBLIC cairn::cairn Boost::headers cereal::cereal
                                          magic_enum::magic_enum)
target_link_libraries(cairn_schema PRIVATE Threads::Threads)
