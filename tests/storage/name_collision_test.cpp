// Two types with one name and size are distinguished.
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <tuple>

import cairn;
import name_collision;

// NOLINTBEGIN(misc-use-internal-linkage): an anonymous namespace would change their names.
struct Charge {
    int count = 0;
};
struct Marked {};
// NOLINTEND(misc-use-internal-linkage)

BOOST_AUTO_TEST_CASE(types_of_one_name_and_size_are_distinguished) {
    cairn::World world;
    const auto earlier_query = world.query<Charge>();
    const cairn::Entity entity = add_private_types(world);
    const auto check_ambiguous = [](auto action) {
        support::check_error(action, {"two different types", "Charge", "rename"});
    };
    check_ambiguous([&] { world.get<Charge>(entity); });
    check_ambiguous([&] { world.get<const Charge>(entity); });
    check_ambiguous([&] { world.set(entity, Charge{7}); });
    check_ambiguous([&] { world.resource<Charge>(); });
    check_ambiguous([&] { std::ignore = earlier_query.count(); });
    check_ambiguous([&] { world.archetype_of(entity).chunks()[0].column<Charge>(); });
    check_ambiguous(
        [&] { std::ignore = world.on_set<Charge>([](cairn::World&, cairn::Entity) {}); });
    BOOST_TEST((!world.try_get<Charge>(entity) && !world.has<Marked>(entity)));
    BOOST_TEST(!world.archetype_of(entity).has<Marked>());
    BOOST_TEST((!world.has_resource<Charge>() && !world.remove_resource<Charge>()));
    BOOST_TEST((!world.linked<Marked>(entity, entity) && !world.unlink<Marked>(entity, entity)));
    BOOST_TEST(sum_private_values(world, entity) == 4);
}
