# One idea per file. Each ends with what it prints, which the tests check.
add_subdirectory(schema)
cairn_example(fusion cairn::systems)
cairn_example(autosave cairn::snapshot)
cairn_example(autosave_database cairn::sqlite SQLite3::SQLite3)
cairn_example(rollback cairn::history cairn::snapshot)
cairn_example(undo cairn::history)
cairn_example(job_system cairn::systems)
add_subdirectory(game)
