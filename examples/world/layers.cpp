// Layers as a base kind with two subkinds, and a migration from the last row to the first.
#include <cstddef>
#include <cstdio>
#include <string>

import cairn;

struct Placement {
    float x = 0, y = 0;
};
struct Name {
    std::string text;
};
struct Visible {};
struct Image {
    int width = 0, height = 0;
};
struct Text {
    std::string content;
};
struct WorldMatrix {
    float elements[6] = {1, 0, 0, 0, 1, 0};
};

using Layer = cairn::Kind<Placement, Name, Visible>;
using ImageLayer = cairn::Kind<Layer, Image>;
using TextLayer = cairn::Kind<Layer, Text>;

int main() {
    cairn::World world;
    world.create(ImageLayer{}, Name{"sky"}, Image{1920, 1080});
    world.create_many(1000, TextLayer{});
    std::printf("%zu layers\n", world.query<Layer>().count());

    for (cairn::Archetype& archetype : world.query<Layer>().without<WorldMatrix>().archetypes()) {
        for (std::size_t row = archetype.size(); row-- > 0;) {
            world.set(archetype.entity(row), WorldMatrix{});
        }
    }
    std::printf("%zu migrated, %d rows shifted\n", world.query<Layer, WorldMatrix>().count(),
                static_cast<int>(world.stats().rows_shifted));
}

// Output:
// 1001 layers
// 1001 migrated, 0 rows shifted
