// What an EnTT user writes by hand: one table, one prepared statement, one transaction.
#include "stores/entt.hpp"

#include "harness/rows.hpp"
#include "sqlite/connection.hpp"
#include "stores/population.hpp"

namespace bench {
namespace {

void save(EnttStore& store, const std::filesystem::path& path) {
    const Connection db{path};
    db.execute("BEGIN; CREATE TABLE entities (entity INTEGER PRIMARY KEY, x REAL, y REAL, z REAL, "
               "vx REAL, vy REAL, vz REAL, points INTEGER, most INTEGER)");
    const auto insert = db.prepare("INSERT INTO entities VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    sqlite3_stmt* const row = insert.get();
    const auto velocities = store.access<Velocity>();
    const auto healths = store.access<Health>();
    // Rising keys make every insert an append.
    for (const auto [id, p] : store.world.storage<Position>().reach()) {
        const Velocity& v = velocities.get(id);
        const Health& health = healths.get(id);
        sqlite3_bind_int64(row, 1, entt::to_integral(id));
        int column = 2;
        for (const double number : {p.x, p.y, p.z, v.x, v.y, v.z}) {
            sqlite3_bind_double(row, column++, number);
        }
        sqlite3_bind_int(row, 8, health.points);
        sqlite3_bind_int(row, 9, health.max_points);
        db.check(sqlite3_step(row), SQLITE_DONE);
        sqlite3_reset(row);
    }
    db.execute("COMMIT");
}

void load(EnttStore& store, const std::filesystem::path& path) {
    const Connection db{path};
    const auto select = db.prepare("SELECT * FROM entities");
    sqlite3_stmt* const row = select.get();
    const auto real = [row](int at) { return static_cast<float>(sqlite3_column_double(row, at)); };
    const auto positions = store.access<Position>();
    const auto velocities = store.access<Velocity>();
    const auto healths = store.access<Health>();
    while (sqlite3_step(row) == SQLITE_ROW) {
        const EnttId id = store.world.create(static_cast<EnttId>(sqlite3_column_int64(row, 0)));
        positions.add(id, {real(1), real(2), real(3)});
        velocities.add(id, {real(4), real(5), real(6)});
        healths.add(id, {sqlite3_column_int(row, 7), sqlite3_column_int(row, 8)});
    }
}

template <Phase TimedPhase>
void round_trip(Trial& trial) {
    EnttStore store;
    const Ids<EnttStore> ids = Plain::populate(store, trial.size());
    const std::filesystem::path path = trial.file("world.db");
    EnttStore copy;
    trial.time(TimedPhase, [&] { save(store, path); }, [&] { load(copy, path); });
    Plain::expect_intact(trial, copy, ids);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.versions["SQLite"] = sqlite3_libversion();
    benchmarks.add_variant("sqlite-save", "EnTT", round_trip<Phase::saving>);
    benchmarks.add_variant("sqlite-load", "EnTT", round_trip<Phase::loading>);
}};

} // namespace
} // namespace bench
