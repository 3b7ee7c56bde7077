// Assertions on error messages.
#pragma once

#include <boost/test/unit_test.hpp>

#include <concepts>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace support {

/// Checks that `action` throws, with a message that contains all `fragments`.
template <std::invocable Action>
void check_error(Action&& action, std::initializer_list<std::string_view> fragments) {
    try {
        action();
    } catch (const std::runtime_error& error) {
        const std::string message = error.what();
        for (const std::string_view fragment : fragments) {
            BOOST_CHECK_MESSAGE(message.contains(fragment),
                                '"' << message << "\" should mention \"" << fragment << '"');
        }
        return;
    }
    BOOST_ERROR("expected an error that mentions \"" << *fragments.begin() << '"');
}

} // namespace support
