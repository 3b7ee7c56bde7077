#pragma once

#include <ftxui/component/component_base.hpp>

#include <filesystem>
#include <functional>

/// A new colony on screen, whose saves go in `save_directory`. `ftxui::Event::Custom` plays one
/// tick.
ftxui::Component open_colony(const std::filesystem::path& save_directory,
                             std::function<void()> quit);
