// A dwarf colony for the terminal: cairn_game [SAVE_DIRECTORY]
#include "screen.hpp"

#include <ftxui/component/event.hpp>
#include <ftxui/component/loop.hpp>
#include <ftxui/component/screen_interactive.hpp>

#include <chrono>
#include <exception>
#include <iostream>
#include <thread>

#include <unistd.h>

namespace {

void play(const std::filesystem::path& save_directory) {
    auto terminal = ftxui::ScreenInteractive::Fullscreen();
    terminal.TrackMouse(false); // So that the SQL on screen can be selected and copied.
    ftxui::Loop loop{&terminal, open_colony(save_directory, terminal.ExitLoopClosure())};
    for (int frame = 0; !loop.HasQuitted(); frame = (frame + 1) % 5) {
        if (frame == 0) {
            terminal.PostEvent(ftxui::Event::Custom);
        }
        loop.RunOnce();
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
    }
}

void print_one_frame(const std::filesystem::path& save_directory) {
    const ftxui::Component colony = open_colony(save_directory, [] {});
    for (int tick = 0; tick < 150; ++tick) {
        colony->OnEvent(ftxui::Event::Custom);
    }
    ftxui::Screen screen{100, 24};
    ftxui::Render(screen, colony->Render());
    std::cout << screen.ToString() << "\nRun this in a terminal to play.\n";
}

} // namespace

int main(int argc, char** argv) try {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        std::cerr
            << "usage: cairn_game [DIRECTORY]\nSaves go in DIRECTORY, or else in ./colony-saves.\n";
        return 2;
    }
    const std::filesystem::path save_directory = argc == 2 ? argv[1] : "colony-saves";
    if (isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0) {
        play(save_directory);
    } else {
        print_one_frame(save_directory);
    }
} catch (const std::exception& error) {
    std::cerr << "cairn_game: " << error.what() << '\n';
    return 1;
}
