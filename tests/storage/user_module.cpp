// Names types from inside a module.
module;

#include "support/components.hpp"

module user_module;

import cairn;

int get_mana(const cairn::World& world, cairn::Entity entity) {
    return world.get<Mana>(entity).points;
}

bool has_explicit_template_argument(const cairn::World& world, cairn::Entity entity) {
    return world.has<support::Several<int, 4>>(entity);
}
