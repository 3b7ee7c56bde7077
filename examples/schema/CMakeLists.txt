find_package(glm CONFIG REQUIRED)

cairn_example(cereal_types cairn::snapshot)
cairn_example(clone cairn::schema)
cairn_example(foreign_types cairn::snapshot glm::glm-header-only)
cairn_example(mods cairn::snapshot)
cairn_example(prefabs cairn::schema)
cairn_example(saved_fields cairn::snapshot)
cairn_example(three_versions cairn::snapshot)
