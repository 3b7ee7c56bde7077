#include "harness/results.hpp"
#include "harness/rows.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

struct Series {
    const char* library;
    std::string_view color;
};

constexpr std::array series{Series{cairn_library, "#d9730d"}, Series{"EnTT", "#5b7fa6"},
                            Series{"flecs", "#9aa5ad"}};

constexpr std::array<std::string_view, 9> headline_rows{
    "fragmented", "status",    "propagate", "propagate-churn", "instantiate", "clone-rich",
    "set",        "get-three", "hooks"};

constexpr int column_count = 3;
constexpr int panel_width = 290;
constexpr int panel_height = 96;
constexpr int margin = 20;
constexpr int heading_height = 56;
constexpr int bar_pitch = 19;
constexpr double max_bar_length = 180;

/// Each panel has its own scale, which starts at zero.
std::string format_panel(const Result& result, int panel_index) {
    double slowest = 0;
    for (const Series& library_series : series) {
        if (result.measurements.contains(library_series.library)) {
            slowest = std::max(slowest, result.measurements.at(library_series.library).median);
        }
    }
    std::string svg =
        std::format("<g transform='translate({} {})'>\n<text y='12' font-weight='600'>{}</text>\n",
                    margin + panel_index % column_count * panel_width,
                    heading_height + panel_index / column_count * panel_height, result.title);
    int y = 21;
    for (const Series& library_series : series) {
        if (result.measurements.contains(library_series.library)) {
            const double measurement = result.measurements.at(library_series.library).median;
            const double length = max_bar_length * measurement / slowest;
            svg += std::format("<text y='{0}'>{1}</text><rect x='44' y='{2}' width='{3:.1f}' "
                               "height='14' fill='{4}'/><text x='{5:.1f}' y='{0}'>{6}</text>\n",
                               y + 12, library_series.library, y, length, library_series.color,
                               length + 50, format_number(measurement));
            y += bar_pitch;
        }
    }
    return svg + "</g>\n";
}

} // namespace

std::string format_chart(const Results& results) {
    std::string panels;
    int count = 0;
    for (const Result& result : results.rows) {
        if (result.size == medium_game && std::ranges::contains(headline_rows, result.row)) {
            panels += format_panel(result, count++);
        }
    }
    if (count == 0) {
        throw std::runtime_error{"the chart needs rows of the game suite at 20k entities"};
    }
    return std::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='13' fill='#1f2328'>\n"
        "<rect width='{0}' height='{1}' rx='6' fill='#fff'/>\n"
        "<text x='{2}' y='26' font-size='16' font-weight='600'>Nanoseconds per entity, with "
        "20,000 entities. Shorter is faster.</text>\n"
        "<text x='{2}' y='44' fill='#59636e'>{3}</text>\n{4}</svg>\n",
        2 * margin + column_count * panel_width,
        heading_height + (count + column_count - 1) / column_count * panel_height, margin,
        format_environment(results), panels);
}

} // namespace bench
