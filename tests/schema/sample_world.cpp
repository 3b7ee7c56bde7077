// The types of the sample world, whose stored names and field names are those in saves/.
#include <cairn/cereal.hpp>

#include <cereal/types/base_class.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "schema/sample_world.hpp"

namespace sample_world {

using cairn::Entity;

enum class Metal : std::uint8_t { iron, gold, mithril };

/// Holds any bit patterns, including NaNs.
struct Reals {
    float single;
    double twice;

    bool operator==(const Reals& other) const {
        return std::bit_cast<std::uint32_t>(single) == std::bit_cast<std::uint32_t>(other.single) &&
               std::bit_cast<std::uint64_t>(twice) == std::bit_cast<std::uint64_t>(other.twice);
    }
};

struct Plain {
    std::int64_t i64;
    std::uint64_t u64;
    Entity other;
    std::int32_t i32;
    std::uint32_t u32;
    std::int16_t i16;
    std::uint16_t u16;
    std::int8_t i8;
    char letter;
    Metal metal;
    bool flag;
    bool operator==(const Plain&) const = default;
};

struct Padded {
    std::uint8_t small = 7;
    Reals reals = {};
    std::array<Reals, 2> pair = {};
    bool operator==(const Padded&) const = default;
};

struct Branch {
    std::string name;
    std::vector<Branch> branches;
    bool operator==(const Branch&) const = default;
};

struct Containers {
    std::string text = "unset";
    std::vector<Entity> entities;
    std::vector<bool> bits = {true};
    std::deque<Reals> reals;
    std::list<std::string> words;
    std::set<std::int32_t> ordered;
    std::unordered_set<std::string> unordered;
    std::map<std::string, Entity> by_name;
    std::unordered_map<std::uint64_t, std::string> by_number;
    std::multimap<Metal, std::int16_t> repeated;
    std::optional<std::optional<Entity>> maybe;
    std::variant<std::monostate, std::int32_t, std::string, Reals> choice;
    std::tuple<bool, std::pair<char16_t, std::string>, Metal> tuple;
    Branch branch;
    bool operator==(const Containers&) const = default;
};

class NonAggregate {
public:
    std::int32_t cells[3] = {};
    std::int32_t count = 0;
    NonAggregate() noexcept {} // NOLINT(modernize-use-equals-default): no aggregate
    bool operator==(const NonAggregate&) const = default;
};

struct Spell {
    virtual ~Spell() = default;
    std::string name;
    void serialize(auto& archive, std::uint32_t) { archive(CEREAL_NVP(name)); }
};

struct Curse : Spell {
    Entity victim;
    void serialize(auto& archive, std::uint32_t) {
        archive(cereal::base_class<Spell>(this), CEREAL_NVP(victim));
    }
};

struct CerealRecord {
    std::shared_ptr<Spell> spell;
    std::unique_ptr<std::string> note;
    std::vector<std::int64_t> pages;
    std::uint64_t serial = 0;
    Reals reals = {};

    void serialize(auto& archive) {
        archive(CEREAL_NVP(spell), CEREAL_NVP(note), pages, serial, reals.single, reals.twice);
    }

    bool operator==(const CerealRecord& other) const {
        const auto* curse = dynamic_cast<const Curse*>(spell.get());
        const auto* other_curse = dynamic_cast<const Curse*>(other.spell.get());
        return spell.use_count() == other.spell.use_count() &&
               (!spell || spell->name == other.spell->name) && !curse == !other_curse &&
               (!curse || curse->victim == other_curse->victim) && !note == !other.note &&
               (!note || *note == *other.note) && pages == other.pages && serial == other.serial &&
               reals == other.reals;
    }
};

struct Dwarf {};
struct Targets {};
struct Handle {
    const void* pointer = nullptr;
};

} // namespace sample_world

template <>
struct cairn::Fields<sample_world::NonAggregate> {
    static void visit(auto& v, auto&& field) {
        field("count", v.count);
        field("cells", v.cells);
    }
};

CEREAL_REGISTER_TYPE_WITH_NAME(sample_world::Curse, "Curse")
CEREAL_CLASS_VERSION(sample_world::Curse, 3)

namespace sample_world {
namespace {

/// Uses only the engine's raw output and braced lists, whose evaluation order is specified.
class RandomValues {
public:
    explicit RandomValues(std::uint64_t seed) : engine_{seed} {}

    std::size_t draw_below(std::size_t end) { return engine_() % end; }

    template <class Integer>
    Integer make_integer() {
        constexpr std::uint64_t boundary_values[] = {0, 1, ~0ULL, 1ULL << 63U, (1ULL << 63U) - 1};
        return static_cast<Integer>(draw_below(3) == 0 ? boundary_values[draw_below(5)]
                                                       : engine_());
    }

    Reals make_reals() {
        constexpr std::uint32_t floats[] = {0x8000'0000, 0x7F80'0000, 0xFF80'0000, 0x7FC0'0000,
                                            0xFF80'0001, 1,           0x3DCC'CCCD, 0x15AE'43FD};
        constexpr std::uint64_t doubles[] = {1ULL << 63U,           0x7FFULL << 52U,
                                             0xFFFULL << 52U,       0xFFFULL << 51U,
                                             (0x7FFULL << 52U) + 1, 1};
        return {std::bit_cast<float>(draw_below(2) ? floats[draw_below(8)]
                                                   : make_integer<std::uint32_t>()),
                std::bit_cast<double>(draw_below(2) ? doubles[draw_below(6)] : engine_())};
    }

    std::string make_text() {
        using namespace std::string_literals;
        const std::string fragments[] = {
            "axe", "\0"s, "\xFF\xC0", "\xF0\x9F\xAA\xA8", "'\"\\", "12", "\n", "null", "{}"};
        std::string text;
        repeat_randomly([&] { text += fragments[draw_below(9)]; });
        return text;
    }

    Entity make_entity() {
        return created_entities.empty() || draw_below(5) == 0
                   ? Entity{}
                   : created_entities[draw_below(created_entities.size())];
    }
    Metal make_metal() { return static_cast<Metal>(draw_below(3)); }

    void repeat_randomly(auto action) {
        for (std::size_t remaining = draw_below(4); remaining > 0; --remaining) {
            action();
        }
    }

    Plain make_plain() {
        return {make_integer<std::int64_t>(),
                make_integer<std::uint64_t>(),
                make_entity(),
                make_integer<std::int32_t>(),
                make_integer<std::uint32_t>(),
                make_integer<std::int16_t>(),
                make_integer<std::uint16_t>(),
                make_integer<std::int8_t>(),
                make_integer<char>(),
                make_metal(),
                draw_below(2) == 0};
    }

    Branch make_branch(std::size_t depth) {
        Branch result{make_text(), {}};
        if (depth > 0) {
            repeat_randomly([&] { result.branches.push_back(make_branch(depth - 1)); });
        }
        return result;
    }

    Containers make_containers() {
        Containers result;
        result.text = make_text();
        result.bits.clear();
        repeat_randomly([&] { result.entities.push_back(make_entity()); });
        repeat_randomly([&] { result.bits.push_back(draw_below(2) == 0); });
        repeat_randomly([&] { result.reals.push_back(make_reals()); });
        repeat_randomly([&] { result.words.push_back(make_text()); });
        repeat_randomly([&] { result.ordered.insert(make_integer<std::int32_t>()); });
        repeat_randomly([&] { result.unordered.insert(make_text()); });
        repeat_randomly([&] { result.by_name.insert({make_text(), make_entity()}); });
        repeat_randomly(
            [&] { result.by_number.insert({make_integer<std::uint64_t>(), make_text()}); });
        repeat_randomly(
            [&] { result.repeated.insert({make_metal(), make_integer<std::int16_t>()}); });
        if (const std::size_t depth = draw_below(3); depth > 0) {
            result.maybe.emplace(depth == 1 ? std::nullopt : std::optional{make_entity()});
        }
        const decltype(result.choice) choices[] = {
            {}, make_integer<std::int32_t>(), make_text(), make_reals()};
        result.choice = choices[draw_below(4)];
        result.tuple = {draw_below(2) == 0, {make_integer<char16_t>(), make_text()}, make_metal()};
        result.branch = make_branch(2);
        return result;
    }

    CerealRecord make_cereal_record() {
        CerealRecord result;
        if (const std::size_t choice = draw_below(4); choice == 0) {
            const auto curse = std::make_shared<Curse>();
            curse->victim = make_entity();
            result.spell = curse;
        } else if (choice == 1) {
            result.spell = std::make_shared<Spell>();
        }
        if (result.spell) {
            result.spell->name = make_text();
            last_spell_ = result.spell;
        } else if (draw_below(3) != 0) {
            result.spell = last_spell_;
        }
        result.note = draw_below(2) ? std::make_unique<std::string>(make_text()) : nullptr;
        repeat_randomly([&] { result.pages.push_back(make_integer<std::int64_t>()); });
        result.serial = make_integer<std::uint64_t>();
        result.reals = make_reals();
        return result;
    }

    std::vector<Entity> created_entities; ///< Includes destroyed ones.

private:
    std::mt19937_64 engine_;
    std::shared_ptr<Spell> last_spell_;
};

void add_component(cairn::World& world, Entity entity, RandomValues& random) {
    switch (random.draw_below(7)) {
    case 0:
        return world.set(entity, random.make_plain());
    case 1:
        return world.set(entity, Padded{random.make_integer<std::uint8_t>(),
                                        random.make_reals(),
                                        {random.make_reals(), random.make_reals()}});
    case 2:
        return world.set(entity, random.make_containers());
    case 3: {
        NonAggregate value;
        value.cells[1] = random.make_integer<std::int32_t>();
        value.count = random.make_integer<std::int32_t>();
        return world.set(entity, value);
    }
    case 4:
        return world.set(entity, random.make_cereal_record());
    case 5:
        return world.set(entity, Dwarf{});
    default:
        return world.set(entity, Handle{&random});
    }
}

template <class T>
bool is_same_value(const T* left, const T* right) {
    return !left == !right && (!left || *left == *right);
}

template <class Relation>
bool has_same_links(const cairn::World& left, const cairn::World& right, Entity entity) {
    return std::ranges::equal(left.targets<Relation>(entity), right.targets<Relation>(entity)) &&
           std::ranges::equal(left.sources<Relation>(entity), right.sources<Relation>(entity));
}

} // namespace

cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Plain>("Plain");
    schema.add<Padded>("Padded");
    schema.add<Containers>("Containers");
    schema.add<NonAggregate>("Foreign");
    schema.add<CerealRecord>("Book");
    schema.add<Dwarf>("Dwarf");
    schema.add<Targets>("Targets");
    schema.transient<Handle>("Handle");
    schema.kind<Dwarf, Plain>("Miner");
    return schema;
}

void populate(cairn::World& world, std::uint64_t seed, std::size_t step_count) {
    RandomValues random{seed};
    for (; step_count > 0; --step_count) {
        const Entity other = random.make_entity();
        const Entity entity = random.created_entities.emplace_back(world.create());
        random.repeat_randomly([&] { add_component(world, entity, random); });
        if (const std::size_t choice = random.draw_below(6); choice == 0) {
            world.destroy(other);
        } else if (choice == 1 && world.alive(other)) {
            world.link<cairn::ChildOf>(entity, other);
        } else if (choice == 2 && world.alive(other)) {
            world.link<Targets>(other, entity);
        }
    }
    world.set_resource(random.make_containers());
    world.set_resource(random.make_cereal_record());
    world.set_resource(Dwarf{});
}

bool are_equal(cairn::World& left, cairn::World& right) {
    const std::vector<Entity> entities = left.query<>().select();
    const auto is_same_entity = [&](Entity entity) {
        return is_same_value(left.try_get<Plain>(entity), right.try_get<Plain>(entity)) &&
               is_same_value(left.try_get<Padded>(entity), right.try_get<Padded>(entity)) &&
               is_same_value(left.try_get<Containers>(entity), right.try_get<Containers>(entity)) &&
               is_same_value(left.try_get<NonAggregate>(entity),
                             right.try_get<NonAggregate>(entity)) &&
               is_same_value(left.try_get<CerealRecord>(entity),
                             right.try_get<CerealRecord>(entity)) &&
               left.has<Dwarf>(entity) == right.has<Dwarf>(entity) &&
               left.has<Handle>(entity) == right.has<Handle>(entity) &&
               has_same_links<Targets>(left, right, entity) &&
               has_same_links<cairn::ChildOf>(left, right, entity);
    };
    return entities == right.query<>().select() && std::ranges::all_of(entities, is_same_entity) &&
           left.archetypes().size() == right.archetypes().size() &&
           is_same_value(left.try_resource<Containers>(), right.try_resource<Containers>()) &&
           is_same_value(left.try_resource<CerealRecord>(), right.try_resource<CerealRecord>()) &&
           left.has_resource<Dwarf>() == right.has_resource<Dwarf>();
}

} // namespace sample_world
