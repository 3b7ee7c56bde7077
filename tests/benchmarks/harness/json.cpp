#include "harness/files.hpp"
#include "harness/results.hpp"

#include <boost/describe/class.hpp>
#include <boost/json.hpp>

namespace bench {

BOOST_DESCRIBE_STRUCT(Measurement, (), (median, spread, variant_name))
BOOST_DESCRIBE_STRUCT(GoalResult, (), (baseline, ratio, target, met))
BOOST_DESCRIBE_STRUCT(Result, (), (suite, row, title, size, unit, measurements, goal_results))
BOOST_DESCRIBE_STRUCT(Results, (), (build, machine, versions, rounds, rows, failures))

void write_json(const Results& results, const std::filesystem::path& path) {
    write_text(path, boost::json::serialize(boost::json::value_from(results)) + '\n');
}

Results read_json(const std::filesystem::path& path) {
    return boost::json::value_to<Results>(boost::json::parse(read_text(path)));
}

} // namespace bench
