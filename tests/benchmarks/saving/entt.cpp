// EnTT's snapshot, through Cereal's binary archive and through an archive that only calls memcpy.
#include "stores/entt.hpp"

#include "harness/rows.hpp"
#include "saving/encapsulated.hpp"
#include "stores/population.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <entt/entity/snapshot.hpp>

#include <cstring>
#include <memory>
#include <sstream>

namespace bench {

void serialize(auto& archive, Position& p) {
    archive(p.x, p.y, p.z);
}
void serialize(auto& archive, Velocity& v) {
    archive(v.x, v.y, v.z);
}
void serialize(auto& archive, Health& health) {
    archive(health.points, health.max_points);
}
void serialize(auto& archive, Name& name) {
    archive(name.text);
}
void serialize(auto& archive, Bag& bag) {
    archive(bag.items);
}

namespace {

template <class... Ts>
void transfer(auto snapshot, auto& archive, Shape<Ts...>) {
    snapshot.template get<EnttId>(archive);
    (snapshot.template get<Ts>(archive), ...);
}

template <class Entity>
struct CerealArchive {
    void save(const EnttStore::Registry& world) {
        cereal::BinaryOutputArchive archive{stream};
        transfer(entt::basic_snapshot{world}, archive, Entity{});
    }

    void load(EnttStore::Registry& world) {
        cereal::BinaryInputArchive archive{stream};
        transfer(entt::basic_snapshot_loader{world}, archive, Entity{});
    }

    std::stringstream stream;
};

/// Sizes its buffer once, and checks no bounds.
struct MemcpyArchive {
    void save(const EnttStore::Registry& world) {
        const std::size_t row = Plain::bytes + 4 * sizeof(EnttId);
        bytes = std::make_unique_for_overwrite<char[]>((world.storage<EnttId>()->size() + 1) * row);
        auto archive = [next = bytes.get()](const auto& value) mutable {
            std::memcpy(next, &value, sizeof value);
            next += sizeof value;
        };
        transfer(entt::basic_snapshot{world}, archive, Plain{});
    }

    void load(EnttStore::Registry& world) const {
        auto archive = [next = bytes.get()](auto& value) mutable {
            std::memcpy(static_cast<void*>(&value), next, sizeof value);
            next += sizeof value;
        };
        transfer(entt::basic_snapshot_loader{world}, archive, Plain{});
    }

    std::unique_ptr<char[]> bytes;
};

template <class Archive, class Entity, Phase TimedPhase>
void round_trip(Trial& trial) {
    EnttStore store;
    const Ids<EnttStore> ids = Entity::populate(store, trial.size());
    Archive archive;
    EnttStore copy;
    trial.time(TimedPhase, [&] { archive.save(store.world); }, [&] { archive.load(copy.world); });
    Entity::expect_intact(trial, copy, ids);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using enum Phase;
    benchmarks.add_variant("save", "EnTT", round_trip<CerealArchive<Plain>, Plain, saving>);
    benchmarks.add_variant("load", "EnTT", round_trip<CerealArchive<Plain>, Plain, loading>);
    benchmarks.add_variant("save", "EnTT by memcpy", round_trip<MemcpyArchive, Plain, saving>);
    benchmarks.add_variant("load", "EnTT by memcpy", round_trip<MemcpyArchive, Plain, loading>);
    benchmarks.add_variant("save-rich", "EnTT", round_trip<CerealArchive<Rich>, Rich, saving>);
    benchmarks.add_variant("load-rich", "EnTT", round_trip<CerealArchive<Rich>, Rich, loading>);
    using Archive = CerealArchive<WithCereal>;
    benchmarks.add_variant("save-cereal", "EnTT", round_trip<Archive, WithCereal, saving>);
    benchmarks.add_variant("load-cereal", "EnTT", round_trip<Archive, WithCereal, loading>);
}};

} // namespace
} // namespace bench
