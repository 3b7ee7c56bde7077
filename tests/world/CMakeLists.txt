cairn_test(world
  SOURCES command_groups_test.cpp commands_test.cpp hooks_test.cpp lifetime_test.cpp misuse_test.cpp
          model_test.cpp relations_test.cpp relations_traits_test.cpp
  LIBRARIES cairn::cairn cairn_test_allocations)

cairn_test_without_includes(no_includes cairn::cairn)

function(add_misuse_test name message)
  cairn_compile_error(${name} SOURCE misuse.cpp LIBRARIES cairn::cairn MESSAGE "${message}")
endfunction()
add_misuse_test(create_twice "a component is named twice")
add_misuse_test(query_twice "a component is named twice")
add_misuse_test(write_const_term "parameters do not fit the query")
add_misuse_test(write_const_world "a query of a const World needs const terms")
add_misuse_test(take_tag "nothing for a tag")
add_misuse_test(chunks_after_where "each_chunk.*WholeChunks")
add_misuse_test(archetypes_after_order_by "archetypes.*WholeChunks")
add_misuse_test(kind_without_default "pass its value beside the kind")
add_misuse_test(copy_move_only "set a move-only one on each")
add_misuse_test(changed_tag "a tag or a kind has none")
add_misuse_test(get_kind "a kind is a list of components")
add_misuse_test(filter_child_of "ChildOf is a relation")
add_misuse_test(hook_child_of "ChildOf is a relation")
add_misuse_test(kind_child_of "ChildOf is a relation")
add_misuse_test(symmetric_acyclic "cannot be symmetric and acyclic")
