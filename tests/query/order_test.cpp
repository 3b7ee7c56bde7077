// `order_by` with numeric keys.
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <tuple>
#include <type_traits>
#include <vector>

import cairn;

using cairn::Entity;

namespace {

template <class T>
struct Score {
    T value;
};

/// Returns `count` values: the limits of `T`, duplicates, and random ones.
template <class T>
std::vector<T> make_scores(std::size_t count) {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> special_values{Limits::lowest(),     Limits::max(),
                                        Limits::infinity(),   static_cast<T>(-Limits::infinity()),
                                        Limits::quiet_NaN(),  static_cast<T>(-Limits::quiet_NaN()),
                                        static_cast<T>(-0.0), Limits::denorm_min()};
    std::mt19937_64 random{count};
    std::vector<T> values;
    while (values.size() < count) {
        const auto number = static_cast<std::int64_t>(random()) >> random() % 64;
        values.push_back(random() % 4 == 0 ? special_values[random() % special_values.size()]
                                           : static_cast<T>(number));
    }
    return values;
}

using Numbers =
    std::tuple<std::int8_t, std::uint32_t, std::int64_t, std::uint64_t, float, double, long double>;

} // namespace

BOOST_AUTO_TEST_SUITE(ordering)

BOOST_AUTO_TEST_CASE_TEMPLATE(numbers_sort_stably_with_nan_last, T, Numbers) {
    for (const std::size_t count : {0U, 100U, 3000U}) {
        cairn::World world;
        std::vector<Entity> expected;
        for (const T value : make_scores<T>(count)) {
            expected.push_back(world.create(Score<T>{value}));
        }
        std::ranges::stable_sort(expected, [&](Entity first, Entity second) {
            const T left = world.get<Score<T>>(first).value;
            const T right = world.get<Score<T>>(second).value;
            return left < right || (std::isnan(right) && !std::isnan(left));
        });
        const auto get_value = [](const Score<T>& score) { return score.value; };
        BOOST_CHECK(world.query<const Score<T>>().order_by(get_value).select() == expected);
    }
}

BOOST_AUTO_TEST_CASE(equal_keys_keep_row_order) {
    cairn::World world;
    const std::vector<Entity> entities = world.create_many(1000, Score<int>{7});
    BOOST_CHECK(world.query<Score<int>>().order_by([] { return true; }).select() == entities);
}

BOOST_AUTO_TEST_SUITE_END()
