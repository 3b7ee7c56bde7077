// resume BACK_END FILE TICKS OUT: loads FILE in a separate process with other world options,
// simulates TICKS ticks, and writes `game::format_world` of the result to OUT.
#include <fstream>
#include <span>
#include <string>

import back_ends;
import game;

int main(int argument_count, char** argument_values) {
    const std::span arguments{argument_values, static_cast<std::size_t>(argument_count)};
    if (arguments.size() != 5) {
        return 2;
    }
    cairn::World world{{.chunk_bytes = 2048, .min_entities_per_chunk = 7}};
    // Registers the types in another order, and gives the load an entity to replace.
    world.create(game::Target{}, game::Mood{}, game::Inventory{}, game::Name{}, game::Health{});
    for (const BackEnd& back_end : back_ends) {
        if (back_end.name == arguments[1]) {
            back_end.load(world, game::make_schema(true), arguments[2]);
        }
    }
    game::simulate_ticks(world, std::stoi(arguments[3]));
    world.validate();
    std::ofstream{arguments[4], std::ios::binary} << game::format_world(world);
}
