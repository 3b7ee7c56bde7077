// A serialized world that shares its unchanged pages with an earlier one.
//
// Sharing is decided by comparing bytes, so it needs no change tracking in the world, and also
// finds the values that were rewritten unchanged.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

module cairn.history:paged_world;

import cairn.schema;

namespace cairn::stored {

/// A range of a column or of the encoded globals.
struct SharedPage {
    std::size_t hash = 0; ///< Zero if the page is an entire column.
    Bytes bytes;
};

using PagePtr = std::shared_ptr<const SharedPage>;
using PageList = std::vector<PagePtr>; ///< A sequence of bytes.

/// The ids of a row batch, and then each of its columns.
using PagedBatch = std::vector<PageList>;

/// The row batches of one table.
using PagedTable = std::vector<std::shared_ptr<const PagedBatch>>;

namespace {

// Up to this size a column is one page, so that a restore need not concatenate it.
constexpr std::size_t max_unpaged_size = 32U << 10U;

// The contents determine where a page ends. Removing a link from a long list shifts all that
// follow, and fixed-size pages would then all differ. Pages end at multiples of `stride`.
std::size_t find_page_end(ByteView bytes, std::size_t stride) {
    constexpr std::size_t min_size = 2U << 10U;
    constexpr std::size_t max_size = 64U << 10U;
    constexpr std::uint64_t hash_multiplier = 0x9E3779B97F4A7C15;
    const unsigned hash_bits = 13 - static_cast<unsigned>(std::countr_zero(stride));
    const std::size_t end = std::min(max_size, bytes.size());
    for (std::size_t size = min_size; size < end; size += stride) {
        std::uint64_t word = 0;
        std::memcpy(&word, &bytes[size - sizeof word], sizeof word);
        if (word * hash_multiplier >> (64 - hash_bits) == 1) {
            return size;
        }
    }
    return end;
}

PagePtr make_page(std::size_t hash, ByteView bytes) {
    return std::make_shared<const SharedPage>(hash, Bytes{bytes.begin(), bytes.end()});
}

// Splits `bytes` into pages, and shares those that are in `candidates`.
void append_pages(PageList& pages, ByteView bytes, std::span<const PagePtr> candidates,
                  std::size_t stride) {
    std::unordered_map<std::size_t, const PagePtr*> by_hash;
    for (const PagePtr& page : candidates) {
        by_hash.emplace(page->hash, &page);
    }
    while (!bytes.empty()) {
        const ByteView content = bytes.first(find_page_end(bytes, stride));
        const std::size_t hash = std::hash<std::string_view>{}(as_text(content));
        const auto found = by_hash.find(hash);
        pages.push_back(found != by_hash.end() &&
                                as_text((*found->second)->bytes) == as_text(content)
                            ? *found->second
                            : make_page(hash, content));
        bytes = bytes.subspan(content.size());
    }
}

// Advances `in` past the leading `pages` that it starts with, and returns the first other page.
PageList::const_iterator skip_equal_pages(const PageList& pages, ByteReader& in) {
    return std::ranges::find_if_not(
        pages, [&](const PagePtr& page) { return skip_equal_bytes(in, page->bytes); });
}

bool has_content(const PageList& pages, ByteView bytes) {
    ByteReader in{bytes};
    return skip_equal_pages(pages, in) == pages.end() && in.get_remaining_bytes() == 0;
}

// Shares the pages that are a prefix or a suffix of `bytes`, and splits only the bytes between.
PageList share_pages(ByteView bytes, const PageList& previous, std::size_t stride) {
    ByteReader in{bytes};
    auto first = skip_equal_pages(previous, in);
    auto last = previous.end();
    bytes = bytes.last(in.get_remaining_bytes());
    for (; first != last && as_text(bytes).ends_with(as_text(last[-1]->bytes)); --last) {
        bytes = bytes.first(bytes.size() - last[-1]->bytes.size());
    }
    // Repeated appends would otherwise leave one small page each.
    if (!bytes.empty() && first != previous.begin() &&
        first[-1]->bytes.size() < max_unpaged_size / 16) {
        const std::size_t size = (*--first)->bytes.size();
        bytes = {bytes.data() - size, bytes.size() + size};
    }
    PageList pages{previous.begin(), first};
    append_pages(pages, bytes, {first, last}, stride);
    pages.insert(pages.end(), last, previous.end());
    return pages;
}

Bytes concatenate_pages(const PageList& pages) {
    Bytes bytes;
    for (const PagePtr& page : pages) {
        bytes.append_range(page->bytes);
    }
    return bytes;
}

PageList share_column(ByteView bytes, const PageList& previous) {
    if (has_content(previous, bytes)) {
        return previous;
    }
    if (bytes.size() > max_unpaged_size) {
        return share_pages(bytes, previous, 1);
    }
    return bytes.empty() ? PageList{} : PageList{make_page(0, bytes)};
}

std::shared_ptr<const PagedBatch> share_batch(const RowBatch& batch,
                                              const std::shared_ptr<const PagedBatch>& previous) {
    const auto get_column = [&](std::size_t index) {
        return index == 0 ? std::as_bytes(batch.entities) : batch.columns[index - 1];
    };
    const std::size_t column_count = batch.columns.size() + 1;
    const bool is_comparable = previous != nullptr && previous->size() == column_count;
    std::size_t equal_count = 0;
    while (is_comparable && equal_count < column_count &&
           has_content((*previous)[equal_count], get_column(equal_count))) {
        ++equal_count;
    }
    if (equal_count == column_count) {
        return previous;
    }
    PagedBatch columns(column_count);
    const PageList no_pages;
    for (std::size_t index = 0; index < column_count; ++index) {
        const PageList& old = is_comparable ? (*previous)[index] : no_pages;
        columns[index] = index < equal_count ? old : share_column(get_column(index), old);
    }
    return std::make_shared<const PagedBatch>(std::move(columns));
}

// Rows are dense and the last row fills a hole, so an unchanged chunk keeps its index.
PagedTable share_table(std::span<const RowBatch> batches, const PagedTable& previous) {
    PagedTable table(batches.size());
    const std::shared_ptr<const PagedBatch> no_batch;
    for (std::size_t index = 0; index < batches.size(); ++index) {
        table[index] =
            share_batch(batches[index], index < previous.size() ? previous[index] : no_batch);
    }
    return table;
}

// Returns `pages` as contiguous bytes, which `owner` owns if they had to be concatenated.
ByteView view_pages(const PageList& pages, SerializedWorld& owner) {
    if (pages.size() <= 1) {
        return pages.empty() ? ByteView{} : ByteView{pages.front()->bytes};
    }
    const auto bytes = std::make_shared<const Bytes>(concatenate_pages(pages));
    owner.buffer_owners.push_back(bytes);
    return *bytes;
}

} // namespace

class PagedWorld {
public:
    /// Makes an empty world, which serves only as `previous` for the first one.
    PagedWorld() = default;

    /// Copies the parts of `serialized` and `origins` that `previous` does not hold.
    PagedWorld(SerializedWorld serialized, std::span<const OriginRange> origins,
               const PagedWorld& previous)
        : slot_count_{std::exchange(serialized.catalog.slots, 0)},
          origins_{share_pages(std::as_bytes(origins), previous.origins_, sizeof(std::uint64_t))} {
        // A link's value may change its size by any number of bytes, so these are paged separately.
        const PageList no_pages;
        for (StoredRelation& relation : serialized.globals.relations) {
            if (!relation.values.empty()) {
                const std::string& name = serialized.catalog.types[relation.type].name;
                const auto old = previous.link_values_.find(name);
                link_values_[name] =
                    share_pages(std::exchange(relation.values, {}),
                                old != previous.link_values_.end() ? old->second : no_pages, 1);
            }
        }
        globals_ =
            share_pages(encode_globals(serialized.globals), previous.globals_, sizeof(Entity));
        tables_.reserve(serialized.row_batches.size());
        const PagedTable no_table;
        for (std::size_t index = 0; index < serialized.row_batches.size(); ++index) {
            serialized.catalog.tables[index].rows = 0;
            tables_.push_back(
                share_table(serialized.row_batches[index],
                            index < previous.tables_.size() ? previous.tables_[index] : no_table));
        }
        catalog_ = previous.catalog_ && *previous.catalog_ == serialized.catalog
                       ? previous.catalog_
                       : std::make_shared<const Catalog>(serialized.catalog);
    }

    /// The row batches of the result are valid as long as this object is.
    [[nodiscard]] SerializedWorld to_serialized_world() const {
        const Bytes globals = concatenate_pages(globals_);
        SerializedWorld result{.catalog = *catalog_, .globals = decode_globals(globals)};
        result.catalog.slots = slot_count_;
        for (StoredRelation& relation : result.globals.relations) {
            if (const auto pages = link_values_.find(catalog_->types[relation.type].name);
                pages != link_values_.end()) {
                relation.values = concatenate_pages(pages->second);
            }
        }
        result.row_batches.resize(tables_.size());
        for (std::size_t index = 0; index < tables_.size(); ++index) {
            result.row_batches[index].reserve(tables_[index].size());
            for (const std::shared_ptr<const PagedBatch>& columns : tables_[index]) {
                RowBatch& batch = result.row_batches[index].emplace_back(
                    as_entities(view_pages(columns->front(), result)));
                batch.columns.reserve(columns->size() - 1);
                for (const PageList& column : std::span{*columns}.subspan(1)) {
                    batch.columns.push_back(view_pages(column, result));
                }
                result.catalog.tables[index].rows += batch.entities.size();
            }
        }
        return result;
    }

    [[nodiscard]] std::vector<OriginRange> get_origins() const {
        const Bytes bytes = concatenate_pages(origins_);
        std::vector<OriginRange> origins(bytes.size() / sizeof(OriginRange));
        std::ranges::copy(bytes, std::as_writable_bytes(std::span{origins}).begin());
        return origins;
    }

    /// Returns the memory size of the parts that are not in `counted`, and adds them to it.
    [[nodiscard]] std::size_t count_bytes(std::unordered_set<const void*>& counted) const {
        std::size_t total = 0;
        const auto add_pages = [&](const PageList& pages) {
            for (const PagePtr& page : pages) {
                total +=
                    sizeof page +
                    (counted.insert(page.get()).second ? sizeof *page + page->bytes.size() : 0);
            }
        };
        for (const PagedTable& table : tables_) {
            for (const std::shared_ptr<const PagedBatch>& columns : table) {
                total += sizeof columns;
                if (counted.insert(columns.get()).second) {
                    total += sizeof(PagedBatch) + columns->size() * sizeof(PageList);
                    std::ranges::for_each(*columns, add_pages);
                }
            }
        }
        for (const auto& [name, pages] : link_values_) {
            add_pages(pages);
        }
        add_pages(globals_);
        add_pages(origins_);
        return total;
    }

private:
    std::shared_ptr<const Catalog> catalog_; // Without row and slot counts, which often change.
    std::uint32_t slot_count_ = 0;
    std::vector<PagedTable> tables_;
    PageList globals_;                            // Without the values of links.
    std::map<std::string, PageList> link_values_; // By the relation's stored name.
    PageList origins_;
};

} // namespace cairn::stored
