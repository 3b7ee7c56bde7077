// The schema of the workloads' components. It imports, so it must be the last include.
#pragma once

#include "stores/population.hpp"

#include <string>
#include <utility>

#include "stores/cairn.hpp"

import cairn.schema;

namespace bench {

inline cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    schema.add<Health>("Health");
    schema.add<Name>("Name");
    schema.add<Bag>("Bag");
    [&]<unsigned... Bits>(std::integer_sequence<unsigned, Bits...>) {
        (schema.add<Tag<Bits>>("Tag" + std::to_string(Bits)), ...);
    }(TagBits{});
    return schema;
}

/// A populated world with its schema.
template <class Entity = Plain>
struct Game : CairnStore {
    explicit Game(const Trial& trial) : ids{Entity::populate(*this, trial.size())} {}

    /// Checks that another world holds this one's entities as they were made.
    void expect_copy(Trial& trial, CairnStore& copy) const {
        trial.expect(copy.world.size() == ids.size(), "no entity is extra");
        Entity::expect_intact(trial, copy, ids);
    }

    cairn::Schema schema = make_schema();
    Ids<CairnStore> ids;
};

} // namespace bench
