// The public views of archetypes and chunks.
module;

#include <cstddef>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn:archetype;

import :archetype_data;
import :chunk_view;
import :component_type;
import :entity;
import :kind;
import :weak_ref;

export namespace cairn::detail {

struct ArchetypeNode;

/// Iterates by `operator[]`. Unlike a standard view, it costs users no instantiation of <ranges>.
template <class Range>
class IndexIterator {
public:
    using reference = decltype(std::declval<const Range&>()[0]);
    using value_type = std::remove_cvref_t<reference>;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::forward_iterator_tag;

    IndexIterator() = default;
    IndexIterator(const Range* range, std::size_t index) noexcept : range_{range}, index_{index} {}

    reference operator*() const { return (*range_)[index_]; }
    IndexIterator& operator++() noexcept {
        ++index_;
        return *this;
    }
    IndexIterator operator++(int) noexcept { return {range_, index_++}; }
    bool operator==(const IndexIterator& other) const noexcept { return index_ == other.index_; }

private:
    const Range* range_ = nullptr;
    std::size_t index_ = 0;
};

/// Whether `archetype` has all of `Ts`.
template <class... Ts>
bool has_components(const ArchetypeData& archetype, TypePack<Ts...> /*types*/) noexcept {
    return ((archetype.layout.find_typed_column(component_type<Ts>) != nullptr) && ...);
}

} // namespace cairn::detail

export namespace cairn {

/// A view of one chunk. A structural change invalidates its spans. Its functions throw
/// `ErrorCode::expired` once its archetype no longer exists.
class Chunk {
public:
    inline Chunk(detail::WeakRef<detail::ArchetypeData> archetype, std::size_t index,
                 bool is_writable) noexcept
        : archetype_{archetype}, index_{index}, is_writable_{is_writable} {}

    /// Returns the number of rows.
    [[nodiscard]] inline std::size_t size() const { return get_rows().row_count; }

    /// Returns the entity in each row.
    [[nodiscard]] inline std::span<const Entity> entities() const {
        return get_rows().get_entities();
    }

    /// Whether its archetype has all of these components, enabled or not.
    template <MaybeConstComponent... Ts>
    [[nodiscard]] bool has() const {
        return detail::has_components(archetype_.get(),
                                      detail::Flatten<std::remove_const_t<Ts>...>{});
    }

    /// Whether the entity in `row` has an enabled `T`. Throws `ErrorCode::invalid_argument` unless
    /// `row < size()`.
    template <MaybeConstComponent T>
    [[nodiscard]] bool is_enabled(std::size_t row) const {
        return is_type_enabled(
            detail::component_type<detail::SingleComponent<std::remove_const_t<T>>>, row);
    }

    /// Returns the value in each row. Unless `T` is `const`, this counts as a write for `changed`.
    /// Throws `ErrorCode::missing_component` if the archetype lacks `T`, and `invalid_argument` if
    /// `T` is not `const` but the chunk comes from a `const World`.
    template <MaybeConstComponent T>
    std::span<T> column() const {
        static_assert(!std::is_empty_v<T>, "a tag has no column; use has<T>()");
        const detail::ComponentType& type = detail::component_type<std::remove_const_t<T>>;
        return {static_cast<T*>(get_values(type, !std::is_const_v<T>)), size()};
    }

private:
    [[nodiscard]] inline detail::ChunkView get_rows() const {
        const detail::ArchetypeData& archetype = archetype_.get();
        return index_ < archetype.used_chunk_count ? detail::ChunkView{archetype, index_}
                                                   : detail::ChunkView{};
    }

    [[nodiscard]] void* get_values(const detail::ComponentType& type, bool is_write) const;
    [[nodiscard]] bool is_type_enabled(const detail::ComponentType& type, std::size_t row) const;

    detail::WeakRef<detail::ArchetypeData> archetype_;
    std::size_t index_;
    bool is_writable_;
};

/// The chunks of an archetype that hold rows. It expires as a `Chunk` does.
class Chunks {
public:
    inline Chunks(detail::ArchetypeData& archetype, bool is_writable) noexcept
        : archetype_{archetype, archetype.lifetime}, is_writable_{is_writable} {}

    [[nodiscard]] inline std::size_t size() const { return archetype_.get().used_chunk_count; }
    [[nodiscard]] inline bool empty() const { return size() == 0; }
    inline Chunk operator[](std::size_t index) const noexcept {
        return {archetype_, index, is_writable_};
    }
    [[nodiscard]] inline detail::IndexIterator<Chunks> begin() const noexcept { return {this, 0}; }
    [[nodiscard]] inline detail::IndexIterator<Chunks> end() const { return {this, size()}; }

private:
    detail::WeakRef<detail::ArchetypeData> archetype_;
    bool is_writable_;
};

/// The entities that have exactly one set of components. A reference to it is valid until its world
/// is loaded into, restored or destroyed.
class Archetype {
public:
    Archetype(const Archetype&) = delete;
    Archetype& operator=(const Archetype&) = delete;

    /// Returns the number of entities.
    [[nodiscard]] inline std::size_t size() const noexcept { return data_.row_count; }
    [[nodiscard]] inline bool empty() const noexcept { return data_.row_count == 0; }

    /// Returns the number of chunks that hold rows. All but the last are full.
    [[nodiscard]] inline std::size_t chunk_count() const noexcept { return data_.used_chunk_count; }

    /// Returns the size of a full chunk. The only chunk of a small archetype may be smaller.
    [[nodiscard]] inline std::size_t chunk_bytes() const noexcept {
        return data_.layout.full_bytes;
    }

    /// Returns the number of rows in a full chunk.
    [[nodiscard]] inline std::size_t entities_per_chunk() const noexcept {
        return data_.layout.full_capacity;
    }

    /// Returns the entity in `row`. Throws `ErrorCode::invalid_argument` unless `row < size()`.
    Entity entity(std::size_t row) const;

    /// Returns its chunks in row order. They are read-only if it comes from a `const World`.
    [[nodiscard]] inline Chunks chunks() const noexcept { return {data_, is_writable_}; }

    /// Whether both are one archetype. A `World` and a `const World` give different objects for it.
    inline bool operator==(const Archetype& other) const noexcept { return &data_ == &other.data_; }

    /// Whether it has all of these components, or of these kinds' components.
    template <MaybeConstComponent... Ts>
    [[nodiscard]] bool has() const noexcept {
        return detail::has_components(data_, detail::Flatten<std::remove_const_t<Ts>...>{});
    }

    /// Returns the compiler's names for its components, sorted. Use them for display, not in files.
    [[nodiscard]] std::vector<std::string_view> component_names() const;

private:
    friend struct detail::ArchetypeNode;

    inline Archetype(detail::ArchetypeData& data, bool is_writable) noexcept
        : data_{data}, is_writable_{is_writable} {}

    detail::ArchetypeData& data_;
    bool is_writable_;
};

namespace detail {

/// An archetype with its public views. Every `ArchetypeData` is one of these.
struct ArchetypeNode : ArchetypeData {
    using ArchetypeData::ArchetypeData;

    Archetype view{*this, true};
    Archetype read_only_view{*this, false}; ///< For a `const World`.
};

inline Archetype& to_public_archetype(ArchetypeData& data, bool is_writable = true) noexcept {
    auto& node = static_cast<ArchetypeNode&>(data);
    return is_writable ? node.view : node.read_only_view;
}

} // namespace detail

/// A list of archetypes, in the order of their creation. It does not grow when the world's does.
template <class Element = Archetype>
class Archetypes {
public:
    explicit Archetypes(std::span<detail::ArchetypeData* const> list, bool is_writable = true) {
        list_.reserve(list.size());
        // NOLINTNEXTLINE(modernize-loop-convert): an importer may not see the iterators of <span>.
        for (std::size_t i = 0; i < list.size(); ++i) {
            list_.emplace_back(detail::to_public_archetype(*list[i], is_writable),
                               list[i]->lifetime);
        }
    }

    [[nodiscard]] std::size_t size() const noexcept { return list_.size(); }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }
    /// Throws `ErrorCode::expired` if the archetype at `index` no longer exists.
    Element& operator[](std::size_t index) const { return list_[index].get(); }
    [[nodiscard]] detail::IndexIterator<Archetypes> begin() const noexcept { return {this, 0}; }
    [[nodiscard]] detail::IndexIterator<Archetypes> end() const noexcept { return {this, size()}; }

private:
    std::vector<detail::WeakRef<Archetype>> list_;
};

} // namespace cairn
