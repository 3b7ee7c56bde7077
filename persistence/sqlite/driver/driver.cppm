// The wrapper around SQLite's C interface. It is internal: the back end and the command share it.
export module cairn.sqlite.driver;

export import :connection;
export import :database_schema;
export import :ddl_executor;
export import :integrity_check;
export import :sql_text;
export import :statement;
