// The exception that a Cereal load function may catch to supply a value for a new member.
#pragma once

#include <cereal/details/helpers.hpp>

namespace cairn::bridge {

/// A load function requested a member that the save lacks. Cereal's JSON archive throws likewise.
struct MissingMember : cereal::Exception {
    using Exception::Exception;
};

} // namespace cairn::bridge
