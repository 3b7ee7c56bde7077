// Draws a world.
module;

#include <ftxui/dom/elements.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

export module colony.panes;

import colony.routes;
import colony.rules;

namespace colony {

using namespace ftxui;

struct Glyph {
    const char* symbol = " ";
    Color::Palette16 foreground = Color::White;
};

Element render_column(const std::string& content, int cells) {
    return text(content) | align_right | size(WIDTH, EQUAL, cells);
}

/// Returns the component names without namespaces. Tags come first, since they identify it best.
std::string format_title(const cairn::Archetype& archetype) {
    std::vector<std::string_view> names;
    for (std::string_view name : archetype.component_names()) {
        name = name.substr(0, name.find('@'));
        names.push_back(name.substr(name.rfind(':') + 1));
    }
    std::ranges::stable_partition(names, [](std::string_view name) {
        return name != "Position" && name != "Name" && name != "Health" && name != "Hunger";
    });
    std::string title;
    for (const std::string_view name : names) {
        title.append(" ").append(name);
    }
    return title;
}

/// Replaces the control characters in `content`, so that text from a save cannot control the
/// terminal.
export std::string escape_control_characters(std::string content) {
    std::ranges::replace_if(content, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    return content;
}

export Element render_map(const cairn::World& world, Position cursor) {
    Grid<Glyph> glyphs;
    const auto entities = world.query<const Position>();
    const auto paint = [&](const auto& query, Glyph glyph) {
        query.each([&](const Position& position) { glyphs[position] = glyph; });
    };
    paint(entities.with<Rock>(), {"▒", Color::GrayDark});
    paint(entities.with<Vein>(), {"$", Color::Yellow});
    paint(entities.with<Marked>(), {"x", Color::Magenta});
    paint(entities.with<Grave>(), {"†", Color::GrayLight});
    world.query<const Position, const Tree>().each([&](const Position& position, const Tree& tree) {
        glyphs[position] = {"♣", tree.ripeness >= ripe ? Color::GreenLight : Color::Green};
    });
    glyphs[hall] = {"⌂", Color::White};
    paint(entities.with<Elf>(), {"e", Color::CyanLight});
    paint(entities.with<Elf, Hauling>(), {"E", Color::CyanLight});
    paint(entities.with<Dwarf>(), {"d", Color::YellowLight});
    paint(entities.with<Dwarf, Hauling>(), {"D", Color::YellowLight});
    paint(entities.with<Goblin>(), {"g", Color::RedLight});

    std::vector<Elements> rows(height);
    for (int y = 0; Elements& row : rows) {
        for (int x = 0; x < width; ++x) {
            const Element cell = text(glyphs[{x, y}].symbol) | color(glyphs[{x, y}].foreground);
            row.push_back(cursor == Position{x, y} ? cell | inverted : cell);
        }
        ++y;
    }
    return window(text(" Colony "), gridbox(std::move(rows))) | size(WIDTH, EQUAL, width + 2);
}

export Element render_archetypes(const cairn::World& world) {
    Elements rows{text("rows chunks  components") | dim};
    for (const cairn::Archetype& archetype : world.archetypes()) {
        if (archetype.empty()) {
            continue;
        }
        // One bar for each chunk, as high as the chunk is full.
        std::string bars;
        for (const cairn::Chunk chunk : archetype.chunks()) {
            static constexpr const char* levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
            bars += levels[chunk.size() * 7 / archetype.entities_per_chunk()];
        }
        rows.push_back(hbox({render_column(std::to_string(archetype.size()), 4), text(" "),
                             text(bars) | color(Color::BlueLight) | size(WIDTH, EQUAL, 7),
                             text(format_title(archetype)) | xflex}));
    }
    const cairn::WorldStats stats = world.stats();
    rows.push_back(filler());
    rows.push_back(text(std::to_string(stats.entities) + " entities in " +
                        std::to_string(stats.chunks - stats.empty_chunks) + " chunks") |
                   dim);
    return window(text(" Archetypes "), vbox(std::move(rows)));
}

export Element render_colonists(const cairn::World& world) {
    Elements rows;
    world.query<const Name, const Health, const Hunger>()
        .order_by([](cairn::Entity entity) { return entity.index(); })
        .each([&](cairn::Entity entity, const Name& name, const Health& health, const Hunger& h) {
            const Color tint = world.has<Dwarf>(entity) ? Color::YellowLight : Color::CyanLight;
            rows.push_back(hbox(
                {text(escape_control_characters(name.text)) | color(tint) | size(WIDTH, EQUAL, 10),
                 render_column(std::to_string(health.points) + " ♥", 6),
                 text(h.ticks >= starving ? " starving" : "") | color(Color::Red)}));
        });
    if (rows.empty()) {
        rows.push_back(paragraph("Nobody is left. Press b to go back."));
    }
    return window(text(" Colonists "), vbox(std::move(rows)) | yframe);
}

export Element render_status(const cairn::World& world, bool paused) {
    const auto& stock = world.resource<Stock>();
    return hbox({text(" tick " + std::to_string(world.resource<Clock>().tick)) | bold,
                 text("  gold " + std::to_string(stock.gold)) | color(Color::Yellow),
                 text("  food " + std::to_string(stock.food)) | color(Color::GreenLight),
                 text("  " + escape_control_characters(world.resource<News>().text)) | xflex,
                 paused ? text(" PAUSED ") | inverted : emptyElement()});
}

} // namespace colony
