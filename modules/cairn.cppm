module;

#include <memory>
#include <new>
#include <tuple>
#include <typeinfo>
#include <vector>

export module cairn;

export import :address_space;
export import :aligned_buffer;
export import :append_builder;
export import :archetype;
export import :archetype_data;
export import :builtin_tags;
export import :change_versions;
export import :chunk_layout;
export import :chunk_pool;
export import :chunk_view;
export import :column_index;
export import :command_buffer;
export import :command_values;
export import :commands;
export import :component_lookup;
export import :component_type;
export import :cpu_dispatch;
export import :enable_mask;
export import :entity;
export import :entity_index;
export import :entity_origins;
export import :error;
export import :hash_map;
export import :hook;
export import :iterators;
export import :kind;
export import :matches;
export import :parent;
export import :query;
export import :query_base;
export import :query_iteration;
export import :radix_sort;
export import :related;
export import :replace_builder;
export import :restore_builder;
export import :row_access;
export import :row_filter;
export import :row_loops;
export import :runtime_type;
export import :scope_exit;
export import :set_operation;
export import :terms;
export import :text_format;
export import :tree_copy;
export import :type_key;
export import :type_list;
export import :value_buffer;
export import :value_operations;
export import :weak_ref;
export import :world;
export import :world_builder;
export import :world_reader;
export import :world_ref;
export import :world_relations;

// GCC looks these up where a template is instantiated, which may be a file with no #include. It
// needs them for placement new, to unpack a query's row with `auto [...]`, and for the `typeid` in
// `std::function`.
export using ::operator new;
export namespace std {
using std::get;
using std::tuple_element;
using std::tuple_size;
using std::type_info;
} // namespace std
