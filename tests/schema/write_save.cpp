// Writes the world of the reference saves: `write_save STEM` creates STEM.cairn and STEM.db.
#include <iostream>
#include <string>

#include "schema/sample_world.hpp"

import back_ends;

int main(int argument_count, char** arguments) {
    if (argument_count != 2) {
        std::cerr << "usage: write_save STEM\n";
        return 2;
    }
    cairn::World world;
    sample_world::populate(world, sample_world::reference_seed, sample_world::reference_step_count);
    cairn::snapshot::save(world, sample_world::make_schema(), arguments[1] + std::string{".cairn"});
    cairn::sqlite::save(world, sample_world::make_schema(), arguments[1] + std::string{".db"});
}
