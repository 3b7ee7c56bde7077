// Stored values as JSON, in a form that SQLite's JSON functions can read and edit.
export module cairn.json;

export import cairn.schema;
export import :json_codec;
export import :json_text;
export import :scalar_value;
