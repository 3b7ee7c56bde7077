// A benchmark's check is worth something only if wrong work fails it.
#include "core/work.hpp"
#include "frame/arrays.hpp"
#include "frame/work.hpp"
#include "support/temporary_directory.hpp"

#include <boost/test/unit_test.hpp>

#include <stdexcept>
#include <tuple>

namespace {

using namespace bench;

double run(const Trial::Work& work) {
    const support::TemporaryDirectory directory;
    return Trial::run(work, 4000, directory / "files");
}

/// Runs every system but one.
template <class Omitted>
struct OmitSystem {
    template <class... Systems>
    static auto prepare(FrameArrays& store, Frame<Systems...>) {
        return [&store] {
            ((std::same_as<Systems, Omitted>
                  ? void()
                  : make_query(store, TermsOf<Systems>{}).each(Systems{})),
             ...);
        };
    }
};

/// Stores the wrong velocity.
struct WrongVelocityStore : Plain::Apply<Arrays> {
    template <class... Ts>
    auto make_creator() {
        return [create_entity = Arrays::make_creator<Ts...>()](Position position, Velocity,
                                                               Health health) {
            return create_entity(position, {}, health);
        };
    }
};

using AllSystems = std::tuple<Move, Fall, Think, Steer, Hurt, Heal, SelectSprite>;

} // namespace

BOOST_AUTO_TEST_CASE(a_complete_frame_passes) {
    BOOST_TEST(run(frame<FrameArrays, OmitSystem<void>>) > 0);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_frame_without_one_system_fails, Omitted, AllSystems) {
    BOOST_CHECK_THROW(run(frame<FrameArrays, OmitSystem<Omitted>>), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(a_store_that_loses_a_value_fails) {
    BOOST_CHECK_THROW(run(create<WrongVelocityStore>), std::runtime_error);
    BOOST_CHECK_THROW(run(loop<WrongVelocityStore>), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(work_without_a_check_throws) {
    BOOST_CHECK_THROW(run([](Trial& trial) { trial.report(1); }), std::logic_error);
}
