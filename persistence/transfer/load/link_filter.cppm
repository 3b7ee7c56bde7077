// Removes links, with their values, from a stored relation that is about to be loaded.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema:link_filter;

import cairn;
import :byte_stream;
import :serialized_world;
import :text_escape;
import :walker;

namespace cairn::stored {

/// Edits one relation of a valid catalog. The catalog, its walker and the relation must outlive it.
class LinkFilter {
public:
    LinkFilter(const Catalog& catalog, const Walker& walker, StoredRelation& relation)
        : type_{catalog.types[relation.type]}, walker_{walker}, relation_{relation} {}

    /// Throws `code` with the message "the NAME link from SOURCE to TARGET `problem`".
    [[noreturn]] void throw_invalid_link(Link link, std::string_view problem,
                                         ErrorCode code = ErrorCode::damaged) const {
        detail::fail(code, "the {} link from {} to {} {}", quote_name(type_.name),
                     detail::format_entity(link.source), detail::format_entity(link.target),
                     problem);
    }

    /// Removes each link for which `should_remove(index, link)` is true. It is called in order.
    template <std::predicate<std::size_t, Link> ShouldRemove>
    void remove_links(ShouldRemove should_remove) {
        std::vector<Link>& links = relation_.links;
        std::size_t index = 0;
        while (index < links.size() && !should_remove(index, links[index])) {
            ++index;
        }
        if (index == links.size()) {
            return;
        }
        const std::vector<ByteView> values = split_values();
        Bytes remaining_values(relation_.values.data(),
                               relation_.values.data() + (values[index].data() - values[0].data()));
        std::size_t remaining_count = index;
        while (++index < links.size()) {
            if (!should_remove(index, links[index])) {
                links[remaining_count++] = links[index];
                remaining_values.append_range(values[index]);
            }
        }
        links.resize(remaining_count);
        relation_.values = std::move(remaining_values);
    }

    /// Retains only the oldest link between each pair of entities, in either direction if
    /// `is_symmetric`. Throws if the links of a pair have different values.
    void remove_duplicates(bool is_symmetric) {
        std::vector<std::pair<std::pair<Entity, Entity>, std::size_t>> sorted;
        sorted.reserve(relation_.links.size());
        for (const auto& [source, target] : relation_.links) {
            sorted.emplace_back(is_symmetric && target < source ? std::pair{target, source}
                                                                : std::pair{source, target},
                                sorted.size());
        }
        std::sort(sorted.begin(), sorted.end());
        std::vector<bool> is_duplicate(sorted.size());
        std::vector<ByteView> values;
        for (std::size_t position = 1; position < sorted.size(); ++position) {
            const auto& [ends, index] = sorted[position];
            const auto& [previous_ends, previous_index] = sorted[position - 1];
            if (ends != previous_ends) {
                continue;
            }
            if (values.empty()) {
                values = split_values();
            }
            if (as_text(values[index]) != as_text(values[previous_index])) {
                throw_invalid_link(relation_.links[index],
                                   "has another value than an earlier link between those entities, "
                                   "but a symmetric relation has one value for both directions");
            }
            is_duplicate[index] = true;
        }
        remove_links([&](std::size_t index, Link) -> bool { return is_duplicate[index]; });
    }

private:
    /// Validates the values, and returns the bytes of each link's.
    [[nodiscard]] std::vector<ByteView> split_values() const {
        std::vector<ByteView> values(relation_.links.size());
        ByteReader in{relation_.values};
        for (std::size_t index = 0; index < values.size() && !relation_.values.empty(); ++index) {
            values[index] = walker_.skip_values(type_.shape, in);
        }
        if (in.get_remaining_bytes() != 0) {
            throw_damaged("the relation {} has {} more bytes than the values of its links",
                          quote_name(type_.name), in.get_remaining_bytes());
        }
        return values;
    }

    const StoredType& type_;
    const Walker& walker_;
    StoredRelation& relation_;
};

} // namespace cairn::stored
