// What happens in a colony.
export module colony.rules;

export import cairn.systems;
export import colony.components;

export namespace colony {

inline constexpr int wage = 10;      ///< The gold that a new colonist costs.
inline constexpr int ripe = 120;     ///< The ticks that fruit takes.
inline constexpr int starving = 260; ///< The ticks without a meal after which health fails.

/// Fills an empty world with a forest, a mountain and the first colonists.
void create_colony(cairn::World& world);

/// Adds the systems of one tick.
void add_systems(cairn::Schedule& schedule);

enum class Species { dwarf, elf };

/// Hires a colonist, and returns false if there is too little gold.
bool hire(cairn::World& world, Species species);

/// Marks the rock there for digging, or takes the mark off. Returns false if there is no rock.
bool toggle_mark(cairn::World& world, Position position);

} // namespace colony
