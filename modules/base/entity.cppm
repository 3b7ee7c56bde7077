// Entity handles.
module;

#include <compare>
#include <cstddef>
#include <cstdint>
#include <format>
#include <functional>
#include <iosfwd>
#include <string>

export module cairn:entity;

export namespace cairn {

/// A handle to an entity: the index of a slot and the generation of that slot. `Entity{}` is null.
/// A handle whose entity was destroyed stays dead, until a load or a restore rewinds the world.
class Entity {
public:
    /// Lets headers that import nothing recognise this type.
    using is_cairn_entity = void;

    /// The last generation of a slot, which is then retired. It keeps ids below 2^53, so that
    /// tools that read every number as a double read them exactly.
    static constexpr std::uint32_t last_generation = (1U << 21U) - 1;

    constexpr Entity() noexcept = default;

    /// Returns the handle with `id`. Any number is safe: one that names no entity is dead.
    [[nodiscard]] static constexpr Entity from_id(std::uint64_t id) noexcept {
        Entity entity;
        entity.id_ = id;
        return entity;
    }

    /// Returns the handle with `index` and `generation`.
    [[nodiscard]] static constexpr Entity from_parts(std::uint32_t index,
                                                     std::uint32_t generation) noexcept {
        return from_id(std::uint64_t{generation} << 32U | index);
    }

    /// Returns the number that SQL shows: positive for every entity, and zero for null.
    [[nodiscard]] constexpr std::uint64_t id() const noexcept { return id_; }

    /// Returns the slot, from 1. No two living entities share one, so it can index an array.
    [[nodiscard]] constexpr std::uint32_t index() const noexcept {
        return static_cast<std::uint32_t>(id_);
    }

    /// Returns how many entities had this slot before.
    [[nodiscard]] constexpr std::uint32_t generation() const noexcept {
        return static_cast<std::uint32_t>(id_ >> 32U);
    }

    /// False only for null. `World::alive` says whether the entity still exists.
    constexpr explicit operator bool() const noexcept { return id_ != 0; }

    constexpr bool operator==(const Entity&) const noexcept = default;
    constexpr std::strong_ordering operator<=>(const Entity&) const noexcept = default;

private:
    std::uint64_t id_ = 0;
};

/// Prints the entity's id.
template <class Char, class Traits>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, Entity entity) {
    return out << entity.id();
}

namespace detail {

/// Returns `entity` as every message shows it: "entity 7", or for a reused slot
/// "entity 4294967303 (index 7, generation 1)".
[[nodiscard]] std::string format_entity(Entity entity);

} // namespace detail

} // namespace cairn

template <>
struct std::hash<cairn::Entity> {
    inline std::size_t operator()(cairn::Entity entity) const noexcept {
        return std::hash<std::uint64_t>{}(entity.id());
    }
};

template <>
struct std::formatter<cairn::Entity> : std::formatter<std::uint64_t> {
    template <class Context>
    auto format(cairn::Entity entity, Context& context) const {
        return std::formatter<std::uint64_t>::format(entity.id(), context);
    }
};
