// The names of these types and their fields are stored in the corpus, so they must not change.
#include <cairn/cereal.hpp>

#include <cereal/types/map.hpp>
#include <cereal/types/polymorphic.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "fuzz/sample_types.hpp"

import cairn.snapshot;

namespace sample_types {

using cairn::Entity;
using cairn::World;

enum class Ore : std::uint8_t { tin, gold };

struct Position {
    float x = 0, y = 0;
};
struct Flags {
    bool awake = false;
    Ore ore = Ore::tin;
};
struct Health {
    std::int16_t points = 100;
    float armor = 0;
    std::uint8_t luck = 3;
};
struct Stats {
    std::vector<std::int64_t> levels;
};
struct Plan {
    std::string goal;
    std::vector<Plan> steps;
};
struct Bag {
    std::array<Entity, 2> hands;
    std::optional<Position> home;
    std::variant<int, std::string, Entity> key;
    std::set<Entity> friends;
    std::unordered_map<std::string, double> prices;
};
struct Dwarf {};
struct Follows {};
struct Sprite {
    std::unique_ptr<int> handle;
};
struct Clock {
    std::uint64_t tick = 0;
    Entity king;
};

struct Spell {
    Spell() = default;
    Spell(const Spell&) = delete;
    Spell& operator=(const Spell&) = delete;
    virtual ~Spell() = default;
    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(victim));
    }
    Entity victim;
};
struct Fire : Spell {
    template <class Archive>
    void serialize(Archive& archive, std::uint32_t /*version*/) {
        archive(cereal::base_class<Spell>(this), CEREAL_NVP(heat));
    }
    float heat = 0.1F;
};
struct Book {
    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(spells), CEREAL_NVP(title), CEREAL_NVP(index), CEREAL_NVP(next));
    }
    std::vector<std::shared_ptr<Spell>> spells;
    std::shared_ptr<std::string> title;
    std::map<std::string, std::uint64_t> index;
    std::unique_ptr<Book> next;
};

enum class OldSkill : std::uint8_t { none = 0, dig = 1, haul = 2, brew = 8 };
enum class Skill : std::int16_t { none = 0, fish = 1, mine = 2, haul = 4, brew = 256 };

template <class Enum, class Variant>
struct Training {
    Enum skills{};
    std::unordered_multimap<Enum, Variant> lessons;
};

template <class Enum, class Variant>
struct Diary {
    template <class Archive>
    void serialize(Archive& archive) {
        archive(cereal::defer(CEREAL_NVP(learned)), CEREAL_NVP(mood));
        try {
            archive(CEREAL_NVP(page_count));
        } catch (const cereal::Exception&) {
            page_count = 1;
        }
    }
    std::unordered_set<Enum> learned;
    Variant mood;
    int page_count = 0;
};

using OldTraining = Training<OldSkill, std::variant<int, std::string>>;
using NewTraining = Training<Skill, std::variant<std::string, float, int>>;
using OldDiary = Diary<OldSkill, std::variant<int, std::string>>;
using NewDiary = Diary<Skill, std::variant<std::string, float, int>>;

struct Unregistered {};

struct OldHealth {
    double armor = 0;
    std::int64_t hp = 0;
    std::string regen;
};
struct OldStats {
    int level = 0;
};
struct Mana {
    int points = 0;
};
struct Mod {
    std::vector<Entity> pets;
};

} // namespace sample_types

CEREAL_REGISTER_TYPE_WITH_NAME(sample_types::Fire, "zoo::Fire")

namespace sample_types {

namespace {

cairn::Schema make_schema(bool is_old_version) {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Flags>("Flags");
    schema.add<Plan>("Plan");
    schema.add<Dwarf>("Dwarf");
    schema.add<Follows>("Follows");
    schema.add<Clock>("Clock");
    schema.add<Book>("Book");
    schema.transient<Sprite>("Sprite");
    schema.kind<Dwarf, Position>("Miner");
    if (is_old_version) {
        schema.add<Bag>("Sack");
        schema.add<OldHealth>("Health");
        schema.add<OldStats>("Stats");
        schema.add<Mana>("Mana");
        schema.add<Mod>("Mod");
        schema.add<OldTraining>("Training");
        schema.add<OldDiary>("Diary");
        return schema;
    }
    schema.add<Bag>("Bag").formerly("Sack");
    schema.add<Health>("Health").renamed("hp", "points").dropped("regen");
    schema.add<Stats>("Stats").version(2).upgrade<OldStats>(
        1, [](const OldStats& stats) { return Stats{{stats.level}}; });
    schema.add<Skill>("Skill").renamed("dig", "mine");
    schema.add<NewTraining>("Training");
    schema.add<NewDiary>("Diary");
    schema.dropped("Mana").keep_unknown().game_version(2);
    schema.migrate(1, [](World& staged) { staged.query<Flags>().set(Dwarf{}); });
    return schema;
}

void check_invariant(bool holds, const char* invariant) {
    if (!holds) {
        std::fprintf(stderr, "violated invariant: %s\n", invariant);
        std::abort();
    }
}

} // namespace

const cairn::Schema& get_schema(bool is_old_version) {
    static const std::array schemas{make_schema(false), make_schema(true)};
    return schemas[is_old_version ? 1 : 0];
}

void populate_world(World& world, bool is_old_version) {
    const Entity dead = world.create(Position{});
    const Entity king = world.create(Dwarf{}, Position{1, 2});
    const Entity miner = world.create(Dwarf{}, Position{3, 4});
    const Entity mule =
        world.create(Flags{true, Ore::gold}, Plan{"dig", {{"find pick", {}}}}, Sprite{},
                     Bag{{king, dead}, Position{}, "key", {king, miner}, {{"ale", 0.5}}});
    const auto fire = std::make_shared<Fire>();
    fire->victim = mule;
    const Entity book = world.create(Book{{fire, nullptr, fire},
                                          std::make_shared<std::string>("Runes"),
                                          {{"fire", ~std::uint64_t{0}}},
                                          std::make_unique<Book>()});
    if (is_old_version) {
        world.create(OldHealth{0.5, 7, "slow"}, OldStats{3}, Mana{1}, Mod{{mule}});
        world.set_resource(Mod{{king}});
        world.set_resource(OldTraining{OldSkill{9}, {{OldSkill::dig, 1}, {OldSkill::dig, "two"}}});
        world.set_resource(OldDiary{{OldSkill::dig, OldSkill{10}}, "glad", 2});
    } else {
        world.create(Health{}, Stats{{1, -2}});
        world.set_resource(NewTraining{Skill{6}, {{Skill::mine, 1}, {Skill::mine, -0.0F}}});
        world.set_resource(NewDiary{{Skill::brew, Skill{5}}, 3, 2});
    }
    world.set(dead, Unregistered{});
    world.link<cairn::ChildOf>(book, mule);
    world.link<cairn::ChildOf>(mule, miner);
    world.link<Follows>(miner, king);
    world.set_resource(Clock{9, king});
    world.destroy(dead);
}

bool try_load(const std::function<void(World&)>& load) {
    const auto make_initial_world = [] {
        World world{{.chunk_bytes = 1024, .min_entities_per_chunk = 2}};
        world.link<Follows>(world.create(Position{}), world.create(Plan{"rest", {}}));
        world.set_resource(Clock{});
        return world;
    };
    static const std::uint64_t initial_hash =
        cairn::snapshot::hash(make_initial_world(), get_schema());
    World world = make_initial_world();
    try {
        load(world);
    } catch (const cairn::Error&) {
        check_invariant(cairn::snapshot::hash(world, get_schema()) == initial_hash,
                        "a failure changes nothing");
        return false;
    }
    world.validate();
    const std::vector<std::byte> saved = cairn::snapshot::encode(world, get_schema());
    World reloaded;
    cairn::snapshot::decode(reloaded, get_schema(), saved);
    check_invariant(cairn::snapshot::encode(reloaded, get_schema()) == saved,
                    "a loaded world is saved exactly");
    return true;
}

} // namespace sample_types
