cairn_add_parts(schema history snapshot sqlite cli)
