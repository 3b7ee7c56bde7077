// Enums and variants whose definitions change between a save and a load.
#include <cairn/cereal.hpp>

#include <boost/describe/enum.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "schema/round_trip_fixture.hpp"

namespace enums_v1 {
enum class Task { idle, mining, hauling };
enum class Flags : std::uint32_t { none = 0, read = 1, write = 2, hidden = 1U << 20U };
enum class Sound : std::uint16_t { silence, step = 1000, door };
BOOST_DESCRIBE_ENUM(Sound, step, door)
enum class Coded { low, high };
struct Walk {};
struct Run {};
struct Carry {
    int weight = 0;
};

int save_minimal(const auto&, const Coded& value) {
    return value == Coded::low ? 0 : 1;
}
void load_minimal(const auto&, Coded& value, const int& code) {
    value = code == 0 ? Coded::low : Coded::high;
}
} // namespace enums_v1

namespace enums_v2 {
enum class Task : std::uint8_t { idle, fishing, hauling, mining };
enum class Flags : std::uint32_t { none = 0, execute = 1, read = 2, write = 4, hidden = 1U << 25U };
enum class Sound : std::uint16_t { silence, step = 1000, splash, door };
BOOST_DESCRIBE_ENUM(Sound, step, splash, door)
enum class Coded { lowest, low, high };
enum class RenamedTask { idle, hauling, digging };
enum class AppendedTask { idle, mining, hauling, sleeping };
enum class FewerFlags : std::uint32_t { none = 0, write = 1, hidden = 4 };
struct Walk {};
struct Run {};
struct Swim {};
struct Carry {
    int weight = 0;
    int distance = 7;
};

int save_minimal(const auto&, const Coded& value) {
    return value == Coded::low ? 0 : 1;
}
void load_minimal(const auto&, Coded& value, const int& code) {
    value = code == 0 ? Coded::low : Coded::high;
}
} // namespace enums_v2

namespace {

namespace v1 = enums_v1;
namespace v2 = enums_v2;

template <class T>
struct Field {
    T value{};
};

template <class T>
struct Member {
    T value{};
    void serialize(auto& archive) { archive(CEREAL_NVP(value)); }
};

template <class Task>
struct Nested {
    std::array<Task, 2> pair{};
    std::vector<Task> queue;
    std::map<Task, std::optional<Task>> next;
    std::variant<std::string, Task> choice;
};

template <class Task>
struct NestedMembers : Nested<Task> {
    void serialize(auto& archive) {
        archive(this->pair[0], this->pair[1], this->queue, this->next, this->choice);
    }
};

template <class Task>
Nested<Task> make_nested() {
    return {{Task::hauling, Task::mining},
            {Task::mining, Task::idle},
            {{Task::mining, Task::hauling}, {Task::hauling, {}}},
            Task::mining};
}

void check_nested(const Nested<v2::Task>& actual) {
    const auto expected = make_nested<v2::Task>();
    BOOST_CHECK(actual.pair == expected.pair && actual.queue == expected.queue);
    BOOST_CHECK(actual.next == expected.next && actual.choice == expected.choice);
}

/// Creates an entity that holds `value` both as a field and as a member of a Cereal type.
template <class Old, class New>
Entity create_in_both_forms(RoundTripFixture& fixture, const Old& value) {
    fixture.add_changed<Field<Old>, Field<New>>("Field");
    fixture.add_changed<Member<Old>, Member<New>>("Member");
    return fixture.before.create(Field<Old>{value}, Member<Old>{value});
}

template <class New>
void check_both_forms(const RoundTripFixture& fixture, Entity entity, const New& expected) {
    BOOST_CHECK(fixture.after.get<Field<New>>(entity).value == expected);
    BOOST_CHECK(fixture.after.get<Member<New>>(entity).value == expected);
}

} // namespace

ROUND_TRIP_TEST_CASE(enumerators_are_matched_by_name_in_every_nesting) {
    add_changed<v1::Task, v2::Task>("Task");
    add_changed<Nested<v1::Task>, Nested<v2::Task>>("Nested");
    add_changed<NestedMembers<v1::Task>, NestedMembers<v2::Task>>("Members");
    const Entity entity = before.create(v1::Task::mining, make_nested<v1::Task>(),
                                        NestedMembers<v1::Task>{make_nested<v1::Task>()});
    before.set_resource(v1::Task::hauling);
    BOOST_CHECK(std::ranges::contains(run_round_trip().converted, "Nested.queue"));
    BOOST_CHECK(after.resource<v2::Task>() == v2::Task::hauling);
    const Entity merged =
        cairn::snapshot::merge(after, schema, cairn::snapshot::encode(before, old_schema)).at(0);
    for (const Entity loaded : {entity, merged, cairn::clone(after, schema, entity)}) {
        BOOST_CHECK(after.get<v2::Task>(loaded) == v2::Task::mining);
        check_nested(after.get<Nested<v2::Task>>(loaded));
        check_nested(after.get<NestedMembers<v2::Task>>(loaded));
    }
}

ROUND_TRIP_TEST_CASE(names_survive_a_save_by_a_program_without_the_enum) {
    const Entity entity = create_in_both_forms<v1::Task, v2::Task>(*this, v1::Task::mining);
    save();
    cairn::Schema opaque;
    load(opaque.keep_unknown());
    back_end.save(after, opaque, file);
    load(schema);
    check_both_forms(*this, entity, v2::Task::mining);
}

ROUND_TRIP_TEST_CASE(flags_are_mapped_bit_by_bit_and_unnamed_bits_are_retained) {
    const Entity entity =
        create_in_both_forms<v1::Flags, v2::Flags>(*this, v1::Flags{1U | 2U | 1U << 20U | 64U});
    run_round_trip();
    check_both_forms(*this, entity, v2::Flags{2U | 4U | 1U << 25U | 64U});
    before.get<Field<v1::Flags>>(entity).value = v1::Flags{1U | 4U};
    check_load_fails({"Field.value", "unnamed value 4", "\"write\""});
}

ROUND_TRIP_TEST_CASE(a_dropped_flag_is_cleared) {
    const Entity entity = create_in_both_forms<v1::Flags, v2::FewerFlags>(*this, v1::Flags{3});
    check_load_fails({"\"read\"", ".dropped(\"read\")"});
    schema.add<v2::FewerFlags>("Flags").dropped("read");
    BOOST_CHECK((run_round_trip().dropped == Names{"Field.value.read", "Member.value.read"}));
    check_both_forms(*this, entity, v2::FewerFlags::write);
}

ROUND_TRIP_TEST_CASE(boost_describe_names_values_outside_the_reflected_range) {
    const Entity entity = create_in_both_forms<v1::Sound, v2::Sound>(*this, v1::Sound::door);
    run_round_trip();
    check_both_forms(*this, entity, v2::Sound::door);
}

ROUND_TRIP_TEST_CASE(a_removed_enumerator_is_an_error_until_it_is_renamed) {
    const Entity entity = create_in_both_forms<v1::Task, v2::RenamedTask>(*this, v1::Task::mining);
    check_load_fails({"Field.value", "\"mining\"", ".renamed("});
    before.get<Field<v1::Task>>(entity).value = v1::Task::idle;
    check_load_fails({"Member.value", "\"mining\"", ".renamed("});
    before.get<Field<v1::Task>>(entity).value = v1::Task::mining;
    schema.add<v2::RenamedTask>("Task").renamed("mining", "digging");
    BOOST_CHECK((run_round_trip().renamed == Names{"Field.value.digging", "Member.value.digging"}));
    check_both_forms(*this, entity, v2::RenamedTask::digging);
    schema.add<v2::RenamedTask>("Task").renamed("haul", "carrying");
    support::check_error([&] { schema.validate(); }, {"no enumerator \"carrying\""});
}

ROUND_TRIP_TEST_CASE(a_value_without_a_name_retains_its_number) {
    const Entity entity = create_in_both_forms<v1::Task, v2::Task>(*this, v1::Task{77});
    run_round_trip();
    check_both_forms(*this, entity, v2::Task{77});
    before.get<Field<v1::Task>>(entity).value = v1::Task{3000};
    check_load_fails({"3000", "uint8"});
}

ROUND_TRIP_TEST_CASE(an_appended_enumerator_needs_no_conversion) {
    const Entity entity =
        create_in_both_forms<v1::Task, v2::AppendedTask>(*this, v1::Task::hauling);
    BOOST_CHECK(run_round_trip() == cairn::LoadReport{});
    check_both_forms(*this, entity, v2::AppendedTask::hauling);
}

ROUND_TRIP_TEST_CASE(an_enum_converts_to_a_number_and_back) {
    const Entity entity = create_in_both_forms<v1::Task, int>(*this, v1::Task::hauling);
    run_round_trip();
    check_both_forms(*this, entity, 2);
    back_end.save(after, schema, file);
    load(old_schema);
    check_both_forms(*this, entity, v1::Task::hauling);
}

ROUND_TRIP_TEST_CASE(an_enum_with_its_own_cereal_functions_uses_them) {
    add_changed<Member<v1::Coded>, Member<v2::Coded>>("Member");
    const Entity entity = before.create(Member<v1::Coded>{v1::Coded::high});
    run_round_trip();
    BOOST_CHECK(after.get<Member<v2::Coded>>(entity).value == v2::Coded::high);
    BOOST_CHECK(!cairn::stored::as_text(cairn::snapshot::encode(before, old_schema))
                     .contains("enumerator"));
}

ROUND_TRIP_TEST_CASE(reordered_alternatives_are_matched_by_type) {
    using Old = std::variant<int, float, std::string, std::vector<int>>;
    using New = std::variant<std::vector<int>, bool, float, std::string, int>;
    const Entity first = create_in_both_forms<Old, New>(*this, 5);
    const Entity second = create_in_both_forms<Old, New>(*this, 2.0F);
    const Entity third = create_in_both_forms<Old, New>(*this, std::vector{1, 2});
    run_round_trip();
    check_both_forms(*this, first, New{5});
    check_both_forms(*this, second, New{2.0F});
    check_both_forms(*this, third, New{std::vector{1, 2}});
}

ROUND_TRIP_TEST_CASE(alternatives_with_equal_shapes_are_matched_by_name) {
    using Old = std::variant<v1::Walk, v1::Run, v1::Carry>;
    using New = std::variant<v2::Carry, v2::Swim, v2::Run, v2::Walk>;
    add_changed<Old, New>("Action");
    const std::vector<Entity> entities{before.create(Old{v1::Walk{}}),
                                       before.create(Old{v1::Run{}}),
                                       before.create(Old{v1::Carry{4}})};
    run_round_trip();
    BOOST_TEST(after.get<New>(entities[0]).index() == 3U);
    BOOST_TEST(after.get<New>(entities[1]).index() == 2U);
    BOOST_TEST(std::get<v2::Carry>(after.get<New>(entities[2])).weight == 4);
}

ROUND_TRIP_TEST_CASE(a_removed_alternative_is_an_error) {
    using Old = std::variant<v1::Walk, v1::Run>;
    add_changed<Old, std::variant<v2::Run, v2::Swim>>("Action");
    before.create(Old{v1::Walk{}});
    check_load_fails({"\"Action\"", "\"Walk\""});
}
