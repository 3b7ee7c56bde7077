// Loads what Cereal functions saved into types that no longer need them, and `load_and_construct`.
#include <cairn/cereal.hpp>

#include <cereal/types/array.hpp>
#include <cereal/types/base_class.hpp>
#include <cereal/types/bitset.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/complex.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/queue.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include "support/errors.hpp"
#include "support/temporary_directory.hpp"

#include <functional>
#include <sstream>

#include "schema/types/game_types.hpp"

#include "schema/round_trip_fixture.hpp"

using namespace std::chrono_literals;

namespace glm {
// The order differs from that of the fields, so only this function can read its tree.
void serialize(auto& archive, dquat& rotation) {
    archive(rotation.w, rotation.x, rotation.y, rotation.z);
}
} // namespace glm

namespace {

/// Inherits the Cereal functions of `T`, and so is stored as the tree that those write for a `T`.
template <class T>
struct AsTree : T {};

enum class Metal : std::uint8_t { iron, gold };
enum class NewMetal : std::uint8_t { tin, gold, iron };

struct OldEngine {
    std::ranlux24 engine;
    std::string save_minimal(const auto&) const { return (std::ostringstream{} << engine).str(); }
    void load_minimal(const auto&, const std::string& text) { std::istringstream{text} >> engine; }
};

struct OldId {
    std::uint32_t value = 0;
    void serialize(auto& archive) { archive(value); }
};

struct OldVector {
    float x = 0, y = 0;
    void serialize(auto& archive) { archive(x, y); }
};

struct OldStat {
    std::int32_t base = 0;
    void serialize(auto& archive) { archive(CEREAL_NVP(base)); }
};

struct OldUnit : OldStat {
    Entity target;
    std::map<std::string, std::optional<Metal>> gear;
    std::variant<float, std::string> title;
    char code[2] = {};
    void serialize(auto& archive) {
        archive(cereal::base_class<OldStat>(this), cereal::make_nvp("enemy", target),
                CEREAL_NVP(gear), CEREAL_NVP(title), CEREAL_NVP(code));
    }
};

struct Unit : game_types::Stat {
    std::variant<std::string, float> title;
    std::map<std::string, std::optional<NewMetal>> gear;
    Entity target;
    char code[2] = {};
    std::int32_t level = 3;
};
BOOST_DESCRIBE_STRUCT(Unit, (game_types::Stat), (title, gear, target, code, level))

struct OldFields {
    AsTree<std::chrono::milliseconds> remaining;
    AsTree<std::chrono::sys_seconds> started;
    AsTree<std::bitset<96>> narrow_bits, wide_bits;
    AsTree<std::complex<float>> phase;
    AsTree<std::priority_queue<std::int32_t>> jobs;
    AsTree<std::unique_ptr<std::string>> note, no_note;
    AsTree<glm::dquat> rotation;
    OldEngine engine;
    OldId item;
    OldVector position;
    OldUnit unit;
};

struct NewFields {
    std::chrono::milliseconds remaining;
    std::chrono::sys_seconds started;
    std::bitset<96> narrow_bits, wide_bits;
    std::complex<float> phase;
    std::priority_queue<std::int32_t> jobs;
    std::unique_ptr<std::string> note, no_note;
    glm::dquat rotation;
    std::ranlux24 engine;
    game_types::ItemId item{0};
    glm::vec2 position;
    Unit unit;
};

class Radius {
public:
    explicit Radius(float meters) : meters_{meters} {}
    bool operator==(const Radius&) const = default;

    void save(auto& archive) const { archive(meters_); }
    static void load_and_construct(auto& archive, cereal::construct<Radius>& construct) {
        float meters = 0;
        archive(meters);
        if (meters >= 0) {
            construct(meters);
        }
    }

private:
    float meters_;
};

struct Rings {
    Radius inner{1};
    std::vector<Radius> outer;
};

} // namespace

BOOST_AUTO_TEST_SUITE(tree_migration)

ROUND_TRIP_TEST_CASE(fields_that_were_trees_load_into_their_stored_forms) {
    add_changed<OldFields, NewFields>("Fields");
    schema.add<Unit>("Unit").renamed("enemy", "target");
    const Entity entity = before.create(OldFields{});
    auto& old = before.get<OldFields>(entity);
    old.remaining += 1500ms;
    old.started += 60s;
    old.narrow_bits.set(3);
    old.wide_bits.set(1).set(95);
    old.phase.imag(0.1F);
    old.jobs.push_range(std::array{1, 3, 2});
    std::make_unique<std::string>("axe").swap(old.note);
    old.rotation = {{1, 2, 3, 4}};
    old.engine.engine.discard(30);
    old.item = {7};
    old.position = {5, 6};
    old.unit = {{9}, entity, {{"helm", Metal::iron}, {"ring", {}}}, "the Bold", {'a', 'b'}};

    BOOST_CHECK(run_round_trip().defaulted == Names{"Fields.unit.level"});
    const auto& loaded = after.get<NewFields>(entity);
    BOOST_CHECK(loaded.remaining == 1500ms && loaded.started.time_since_epoch() == 60s);
    BOOST_CHECK(loaded.narrow_bits == old.narrow_bits && loaded.wide_bits == old.wide_bits);
    BOOST_CHECK(loaded.phase == std::complex(0.0F, 0.1F));
    BOOST_CHECK(loaded.jobs.size() == 3 && loaded.jobs.top() == 3);
    BOOST_CHECK(loaded.note && *loaded.note == "axe" && !loaded.no_note);
    BOOST_CHECK(loaded.rotation == glm::dquat(1, 2, 3, 4));
    BOOST_CHECK(loaded.engine == old.engine.engine);
    BOOST_CHECK(loaded.item.get_value() == 7 && loaded.position == glm::vec2(5, 6));
    const Unit& unit = loaded.unit;
    BOOST_CHECK(unit.base == 9 && unit.target == entity && unit.level == 3 && unit.code[1] == 'b');
    BOOST_CHECK(unit.gear.at("helm") == NewMetal::iron && !unit.gear.at("ring"));
    BOOST_TEST(std::get<0>(unit.title) == "the Bold");
}

ROUND_TRIP_TEST_CASE(unnamed_members_need_as_many_fields) {
    add_changed<OldVector, glm::vec3>("Position");
    const Entity entity = before.create(OldVector{5, 6});
    check_load_fails({"2 members without names", "3 fields", ".renamed(\"value0\""});
    schema.add<glm::vec3>("Position").renamed("value0", "x").renamed("value1", "z");
    run_round_trip();
    BOOST_CHECK(after.get<glm::vec3>(entity) == glm::vec3(5, 0, 6));
}

ROUND_TRIP_TEST_CASE(load_and_construct_replaces_a_default_constructor) {
    add_unchanged<Radius>("Radius");
    add_unchanged<Rings>("Rings");
    const Entity entity = before.create(Radius{2}, Rings{Radius{3}, {Radius{4}}});
    run_round_trip();
    const Rings& rings = after.get<Rings>(entity);
    BOOST_CHECK(after.get<Radius>(entity) == Radius{2});
    BOOST_CHECK(rings.inner == Radius{3} && rings.outer == std::vector{Radius{4}});

    before.set(entity, Radius{-1});
    check_load_fails({"\"Radius\" was not constructed"});
}

BOOST_AUTO_TEST_SUITE_END()
