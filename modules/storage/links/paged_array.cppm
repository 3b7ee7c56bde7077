// An array by entity index that allocates only the pages that are used.
module;

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

module cairn:paged_array;

namespace cairn::detail {

template <class T>
class PagedArray {
public:
    static constexpr std::uint32_t page_size = 512;

    /// Allocates the page of `index`, if it is missing.
    inline void reserve(std::uint32_t index) {
        if (!has_page(index)) [[unlikely]] {
            add_page(index / page_size);
        }
    }

    /// Returns the element at `index`, which must be reserved.
    inline T& operator[](std::uint32_t index) noexcept {
        return (*pages_[index / page_size])[index % page_size];
    }
    inline const T& operator[](std::uint32_t index) const noexcept {
        return (*pages_[index / page_size])[index % page_size];
    }

    /// Returns the element at `index`, or a default one if it is not reserved.
    [[nodiscard]] inline T read(std::uint32_t index) const noexcept {
        return has_page(index) ? (*this)[index] : T{};
    }

    /// Returns an upper bound of the number of elements that `for_each` visits.
    [[nodiscard]] inline std::size_t get_index_limit() const noexcept {
        return pages_.size() * page_size;
    }

    /// Calls `visit(index, element)` for each reserved element, by ascending index.
    template <std::invocable<std::uint32_t, const T&> Visit>
    void for_each(Visit visit) const {
        for (std::uint32_t page = 0; page < pages_.size(); ++page) {
            if (const Page* const elements = pages_[page].get()) {
                for (std::uint32_t i = 0; i < page_size; ++i) {
                    visit(page * page_size + i, (*elements)[i]);
                }
            }
        }
    }

private:
    using Page = std::array<T, page_size>;

    [[nodiscard]] inline bool has_page(std::uint32_t index) const noexcept {
        return index / page_size < pages_.size() && pages_[index / page_size] != nullptr;
    }

    void add_page(std::size_t page) {
        if (page >= pages_.size()) {
            pages_.resize(page + 1);
        }
        pages_[page] = std::make_unique<Page>();
    }

    std::vector<std::unique_ptr<Page>> pages_;
};

} // namespace cairn::detail
