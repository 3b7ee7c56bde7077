// Turns keys into calls on the game, and lays out the panes and menus.
#include "screen.hpp"

#include <ftxui/component/event.hpp>
#include <ftxui/dom/elements.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

import colony.game;
import colony.panes;
import colony.routes;

namespace {

using namespace ftxui;
using colony::Species;

constexpr const char* keys_to_play =
    " arrows move  x dig  d/e hire a dwarf/elf  space pause  q quit";
constexpr const char* keys_to_save = " s save  l load  b rewind  w write SQLite  r read SQLite";

class ColonyScreen : public ComponentBase {
public:
    ColonyScreen(const std::filesystem::path& save_directory, std::function<void()> quit)
        : game_{save_directory}, quit_{std::move(quit)} {}

    Element OnRender() override {
        const cairn::World& world = game_.world();
        const Element side =
            vbox({colony::render_archetypes(world) | size(HEIGHT, GREATER_THAN, 13),
                  colony::render_colonists(world) | yflex});
        Elements layers{vbox({
            colony::render_status(world, paused_),
            hbox({colony::render_map(world, cursor_), side | xflex}) |
                size(HEIGHT, EQUAL, colony::height + 2),
            text(" " + message_),
            text(keys_to_play) | dim,
            text(keys_to_save) | dim,
        })};
        if (!dialog_.title.empty()) {
            layers.push_back(render_dialog());
        }
        return dbox(std::move(layers));
    }

    bool OnEvent(Event event) override {
        try {
            if (!dialog_.title.empty()) {
                handle_dialog_event(event);
            } else if (event != Event::Custom) {
                handle_game_event(event);
            } else if (!paused_) {
                game_.tick();
            }
        } catch (const cairn::Error& error) {
            dialog_ = {.title = "That did not work", .lines = {error.what()}};
            if (error.code() == cairn::ErrorCode::edited) {
                dialog_.lines = {
                    "The database was edited. Press r to read it, or W to replace it."};
            }
        }
        return true;
    }

private:
    /// A box that stops the game. With `choose`, its lines are a menu.
    struct Dialog {
        std::string title = {};
        std::vector<std::string> lines = {};
        std::function<void(std::size_t)> choose = {};
        std::size_t selected = 0;
    };

    [[nodiscard]] Element render_dialog() const {
        Elements rows;
        for (const std::string& line : dialog_.lines) {
            const bool selected = dialog_.choose && rows.size() == dialog_.selected;
            rows.push_back(paragraph(colony::escape_control_characters(line)) |
                           (selected ? inverted : nothing));
        }
        rows.push_back(
            text(dialog_.choose ? "arrows select  enter choose  esc close" : "esc close") | dim);
        return window(text(" " + dialog_.title + " "), vbox(std::move(rows))) |
               size(WIDTH, EQUAL, 66) | borderEmpty | clear_under | center;
    }

    void handle_dialog_event(const Event& event) {
        const std::size_t count = dialog_.lines.size();
        if (event == Event::ArrowDown || event == Event::ArrowUp) {
            dialog_.selected =
                (dialog_.selected + (event == Event::ArrowUp ? count - 1 : 1)) % count;
        } else if (event == Event::Return || event == Event::Escape || event.is_character()) {
            const Dialog closed = std::exchange(dialog_, {});
            if (event == Event::Return && closed.choose) {
                closed.choose(closed.selected);
            } else if (!closed.choose) {
                handle_game_event(event);
            }
        }
    }

    void handle_game_event(const Event& event) {
        const auto axis = [&](const Event& less, const Event& more) {
            return (event == more ? 1 : 0) - (event == less ? 1 : 0);
        };
        cursor_ = colony::clamp_to_map({cursor_.x + axis(Event::ArrowLeft, Event::ArrowRight),
                                        cursor_.y + axis(Event::ArrowUp, Event::ArrowDown)});
        if (event.is_character()) {
            message_ = handle_key(event.character().front());
        }
    }

    /// Does what a key stands for, and returns what to tell the player.
    std::string handle_key(char key) {
        switch (key) {
        case ' ':
            paused_ = !paused_;
            return "";
        case 'x':
            return colony::toggle_mark(game_.world(), cursor_) ? "" : "There is no rock there.";
        case 'd':
        case 'e':
            return colony::hire(game_.world(), key == 'd' ? Species::dwarf : Species::elf)
                       ? "A new colonist joins the colony."
                       : "A colonist asks " + std::to_string(colony::wage) + " gold.";
        case 'b':
            paused_ = true;
            return game_.rewind() ? "Rewound. Space plays on." : "The past goes no further.";
        case 's':
            open_slots("Save", &colony::Game::save, "Saved.");
            dialog_.lines.resize(colony::manual_slots);
            return "";
        case 'l':
            open_slots("Load", &colony::Game::load, "Loaded.");
            return "";
        case 'w':
        case 'W':
            write_database(key == 'W');
            return "";
        case 'r':
            game_.read_database();
            return "Read the database.";
        case 'q':
            game_.finish_autosave();
            quit_();
            return "";
        default:
            return "";
        }
    }

    void open_slots(const char* title, void (colony::Game::*use)(std::size_t), const char* done) {
        dialog_ = {title, game_.describe_slots(), [this, use, done](std::size_t slot) {
                       (game_.*use)(slot);
                       message_ = done;
                   }};
    }

    void write_database(bool overwrite) {
        const std::size_t rows = game_.write_database(overwrite);
        dialog_ = {.title = "Wrote " + std::to_string(rows) + " rows",
                   .lines = {"Change the world in another terminal, and then press r:",
                             "sqlite3 " + game_.database().string(),
                             "UPDATE Health SET points = 99;",
                             "UPDATE resource_Stock SET gold = 500;"}};
    }

    colony::Game game_;
    std::function<void()> quit_;
    colony::Position cursor_{colony::hall.x + 8, colony::hall.y};
    bool paused_ = false;
    std::string message_ = "Dwarves dig for gold, elves pick fruit, and everyone must eat.";
    Dialog dialog_;
};

} // namespace

Component open_colony(const std::filesystem::path& save_directory, std::function<void()> quit) {
    return std::make_shared<ColonyScreen>(save_directory, std::move(quit));
}
