module;

// Without this, GCC 16.2 writes a module that it cannot read back ("Bad file data").
#include <memory>

export module cairn.schema;

export import cairn;
export import :aggregates;
export import :background_save;
export import :byte_diff;
export import :byte_stream;
export import :capture;
export import :catalog_fields;
export import :catalog_validation;
export import :class_members;
export import :clone;
export import :codec_streams;
export import :codecs;
export import :container_codecs;
export import :customization;
export import :enumerators;
export import :file_kind;
export import :floats;
export import :input_file;
export import :limits;
export import :load_report;
export import :loader;
export import :merger;
export import :model_builder;
export import :nested_types;
export import :owned_buffer;
export import :paths;
export import :prefabs;
export import :record_fields;
export import :reflect;
export import :representations;
export import :restore;
export import :schema;
export import :serialized_world;
export import :shared_key_table;
export import :standard_types;
export import :text_escape;
export import :tree_cursor;
export import :type_check;
export import :type_description;
export import :type_model;
export import :value_ops;
export import :walker;
