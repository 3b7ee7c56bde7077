// Restores the links of one relation, and retains the live values that are transient or unchanged.
module;

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

module cairn.schema:restored_relation;

import cairn;
import :byte_stream;
import :codec_streams;
import :column_codec;
import :compiled_schema;
import :contexts;
import :entity_locator;
import :serialized_world;
import :type_resolver;
import :value_matcher;
import :walker;

namespace cairn::stored {

/// Every value is decoded into a new table. A retained one is then exchanged with its decoded copy.
class RestoredRelation {
public:
    /// `relation` and `resolved` must outlive it, and `locator` must have passed every batch.
    RestoredRelation(const StoredRelation& relation, const ResolvedType& resolved,
                     const World& world, const EntityLocator& locator)
        : relation_{relation}, type_{*resolved.type}, binding_{*resolved.binding},
          exchange_buffer_{type_, may_retain_values() ? 1U : 0U} {
        if (may_retain_values()) {
            find_live_values(world, locator);
        }
    }

    void propose_shared_objects(ValueMatcher& matcher) const {
        if (live_values_.empty() || !has_trees()) {
            return;
        }
        const ColumnCodec codec{binding_, type_};
        ByteReader in{relation_.values};
        for (const void* value : live_values_) {
            matcher.propose_pairs(codec, in, value);
        }
    }

    /// Does all that can fail. `get_matcher()` returns the restore's `ValueMatcher`.
    void prepare_links(detail::RestoreBuilder& builder, LoadContext& context, auto get_matcher) {
        const ColumnCodec codec{binding_, type_};
        const std::size_t count =
            type_.size != 0 || binding_.has_encoding ? relation_.links.size() : 0;
        detail::ValueBuffer values{type_, count};
        if (count != 0) {
            Decoder in{relation_.values, context};
            codec.decode_values(in, values.get_end(), count);
            values.commit(count);
        }
        builder.set_links(type_, relation_.links, &values);
        if (live_values_.empty()) {
            return;
        }
        decoded_values_ = builder.get_link_values(type_);
        ByteReader stored{relation_.values};
        for (const void*& value : live_values_) {
            if (binding_.has_encoding &&
                (value == nullptr || !get_matcher().skip_if_equal(codec, stored, value, 1))) {
                binding_.shape_table->walker.skip_values(binding_.stored.shape, stored);
                value = nullptr;
            }
        }
    }

    void take_retained_values() noexcept {
        for (std::size_t index = 0; index < live_values_.size(); ++index) {
            if (void* const live = const_cast<void*>(live_values_[index])) {
                void* const decoded = const_cast<void*>(decoded_values_[index]);
                type_.relocate(exchange_buffer_.get_end(), live, 1);
                type_.relocate(live, decoded, 1);
                type_.relocate(decoded, exchange_buffer_.get_end(), 1);
            }
        }
    }

private:
    [[nodiscard]] bool has_trees() const {
        return binding_.shape_table->walker.has_trees(binding_.stored.shape);
    }

    /// Any other value cannot be told from its decoded copy.
    [[nodiscard]] bool may_retain_values() const {
        return type_.size != 0 && binding_.declaration != nullptr &&
               (binding_.has_unsaved_state || has_trees());
    }

    void find_live_values(const World& world, const EntityLocator& locator) {
        using Ends = std::pair<Entity, Entity>;
        using LiveValue = std::pair<Ends, const void*>;
        const auto get_ends = [&](Link link) {
            return type_.relation_traits.symmetric && link.target < link.source
                       ? Ends{link.target, link.source}
                       : Ends{link.source, link.target};
        };
        std::vector<LiveValue> live;
        for (const detail::RelationView& view : detail::get_relations(world)) {
            for (std::size_t index = 0;
                 index < view.values.size() && view.type->get_key() == type_.get_key(); ++index) {
                live.emplace_back(get_ends(view.links[index]), view.values[index]);
            }
        }
        std::ranges::sort(live, {}, &LiveValue::first);
        live_values_.reserve(relation_.links.size());
        for (const Link link : relation_.links) {
            const auto found =
                std::ranges::lower_bound(live, get_ends(link), {}, &LiveValue::first);
            const bool is_same_link = found != live.end() && found->first == get_ends(link) &&
                                      locator.has_same_origin(link.source) &&
                                      locator.has_same_origin(link.target);
            live_values_.push_back(is_same_link ? found->second : nullptr);
        }
    }

    const StoredRelation& relation_;
    const detail::ComponentType& type_;
    const Binding& binding_;
    detail::ValueBuffer exchange_buffer_;     // It owns no value between calls.
    std::vector<const void*> live_values_;    // For each link, null unless it is retained.
    std::vector<const void*> decoded_values_; // For each link, unless `live_values_` is empty.
};

} // namespace cairn::stored
