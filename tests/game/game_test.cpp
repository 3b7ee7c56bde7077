// Plays the game by its keys, and reads its screen.
#include "screen.hpp"
#include "support/temporary_directory.hpp"

#include <boost/test/unit_test.hpp>
#include <ftxui/component/event.hpp>
#include <ftxui/dom/node.hpp>
#include <ftxui/screen/screen.hpp>
#include <sqlite3.h>

#include <fstream>
#include <string>
#include <string_view>

namespace {

using ftxui::Event;

struct Player {
    void type(std::string_view keys) const {
        for (const char key : keys) {
            colony->OnEvent(key == '\n' ? Event::Return : Event::Character(key));
        }
    }

    void press(const Event& event, int times = 1) const {
        while (times-- > 0) {
            colony->OnEvent(event);
        }
    }

    void play(int ticks) const { press(Event::Custom, ticks); }

    /// The first lines of the screen. Those after the 21st are messages and help.
    [[nodiscard]] std::string render_screen(int lines = 24) const {
        ftxui::Screen screen{100, 24};
        ftxui::Render(screen, colony->Render());
        std::string text;
        for (int y = 0; y < lines; ++y) {
            for (int x = 0; x < screen.dimx(); ++x) {
                text += screen.at(x, y).empty() ? " " : screen.at(x, y);
            }
            text += '\n';
        }
        return text;
    }

    void expect(std::string_view content, bool shown = true) const {
        const std::string text = render_screen();
        BOOST_CHECK_MESSAGE(text.contains(content) == shown, (shown ? "no \"" : "still \"")
                                                                 << content << "\" in\n"
                                                                 << text);
    }

    void edit(const char* sql) const {
        sqlite3* database = nullptr;
        sqlite3_open((save_directory / "colony.db").string().c_str(), &database);
        const int status = sqlite3_exec(database, sql, nullptr, nullptr, nullptr);
        BOOST_CHECK_MESSAGE(status == SQLITE_OK, sqlite3_errmsg(database));
        sqlite3_close(database);
    }

    support::TemporaryDirectory save_directory;
    bool has_quit = false;
    ftxui::Component colony = open_colony(save_directory.path(), [this] { has_quit = true; });
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(game, Player)

BOOST_AUTO_TEST_CASE(dwarves_dig_and_bring_gold_home) {
    expect("gold 10 ");
    type("d");
    expect("gold 0 ");
    type("e");
    expect("asks 10 gold");
    type("x");
    expect("Marked Rock");

    bool hauled = false;
    for (int ticks = 0; ticks < 160; ticks += 5) {
        play(5);
        hauled = hauled || render_screen().contains("Dwarf Hauling");
    }
    BOOST_TEST(hauled);
    expect("Marked", false);
    expect("gold 0 ", false);
}

BOOST_AUTO_TEST_CASE(a_loaded_or_rewound_game_plays_on_the_same) {
    play(30);
    type("s");
    press(Event::ArrowDown);
    type("\n");
    play(35);
    const std::string later = render_screen(21);

    type("l");
    expect("slot1: empty");
    expect("slot2: tick 30, 5 colonists");
    press(Event::ArrowDown);
    type("\n");
    expect("tick 30 ");
    play(35);
    BOOST_TEST(render_screen(21) == later);

    type("b");
    expect("tick 60 ");
    type("b");
    play(3);
    expect("tick 40 ");
    type(" ");
    play(25);
    BOOST_TEST(render_screen(21) == later);
}

BOOST_AUTO_TEST_CASE(the_next_game_finds_the_autosave) {
    play(205);
    type("q");
    BOOST_TEST(has_quit);

    colony = open_colony(save_directory.path(), [] {});
    type("l");
    expect("auto: tick 200");
    press(Event::ArrowUp);
    type("\n");
    expect("tick 200 ");
}

BOOST_AUTO_TEST_CASE(edits_in_the_database_reach_the_game) {
    type("w");
    expect("UPDATE Health SET points = 99;");
    expect("UPDATE resource_Stock SET gold = 500;");
    edit("UPDATE Health SET points = 99; UPDATE resource_Stock SET gold = 500;"
         "DELETE FROM archetype_Elves; DELETE FROM resource_News;"
         "INSERT INTO archetype_Dwarves (Name_text, Position_x, Health_points)"
         " VALUES ('Doomed', -500, 0), (char(27) || '[2J', 500, 7)");
    type("w");
    expect("The database was edited");
    type("r");
    expect("99 ♥");
    expect("gold 500 ");
    expect("Elf", false);
    expect("?[2J");
    play(1);
    expect("Doomed has died");
    expect("†");
}

BOOST_AUTO_TEST_CASE(a_bad_save_is_reported_and_the_game_goes_on) {
    play(10);
    const std::string before = render_screen(21);
    std::ofstream{save_directory / "slot1.cairn"} << "not a save";
    type("l");
    expect("slot1: unreadable");
    type("\n");
    expect("That did not work");
    type("w");
    edit("UPDATE Health SET points = 'plenty'");
    type("r");
    expect("Health_points");
    press(Event::Escape);
    BOOST_TEST(render_screen(21) == before);
}

BOOST_AUTO_TEST_SUITE_END()
