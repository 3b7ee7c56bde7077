// A user's own module, which names types differently from the files that import it.
export module user_module;

import cairn;

export struct Mana {
    int points = 0;
};

export int get_mana(const cairn::World& world, cairn::Entity entity);
export bool has_explicit_template_argument(const cairn::World& world, cairn::Entity entity);
